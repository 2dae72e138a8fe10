"""Generated clients, the examples that use them, and those in the OpenAPI document."""

import json
import os
import subprocess
import sys

import pytest
from conftest import BINARY, ROOT, optional
from datasets import load_from_disk
from jsonschema import Draft202012Validator
from service import serve

DOCUMENT = ROOT / "openapi/openapi.json"
SCHEMAS = json.loads(DOCUMENT.read_text())["components"]["schemas"]


def validate(instance, name):
    schema = {"$ref": f"#/components/schemas/{name}", "components": {"schemas": SCHEMAS}}
    Draft202012Validator(schema).validate(instance)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """The folder that holds the package."""
    folder = tmp_path_factory.mktemp("client") / "client"
    command = ["openapi-python-client", "generate", "--path", DOCUMENT, "--output-path", folder, "--fail-on-warning"]
    subprocess.run(command, check=True)
    return folder


@pytest.mark.parametrize("script", [[ROOT / "examples/curl.sh"], [sys.executable, ROOT / "examples/task.py"]])
def test_a_script_runs_the_whole_job_once_however_often_it_is_run(script, client, file, tmp_path):
    with serve(BINARY, tmp_path / "data", "--token", "secret") as service:
        variables = {"CORPUSMILL_SERVER": service.url, "CORPUSMILL_TOKEN": "secret", "PYTHONPATH": str(client)}
        environment = {**os.environ, **variables, "no_proxy": "127.0.0.1"}
        for _ in range(2):
            subprocess.run([*script, "run1", file], cwd=tmp_path, env=environment, check=True)
        assert load_from_disk(tmp_path / "run1")["train"].num_rows > 50
        assert service.log.read_text().count('stage finished stage="learn"') == 1

        rows = sum(load_from_disk(tmp_path / "run1").num_rows.values())
        subprocess.run([*script, "run1", ROOT / "docs/cleaning.md"], cwd=tmp_path, env=environment, check=True)
        assert sum(load_from_disk(tmp_path / "run1").num_rows.values()) > rows

        (tmp_path / "empty.txt").touch()
        failed = subprocess.run([*script, "run2", "empty.txt"], cwd=tmp_path, env=environment, capture_output=True)
        assert failed.returncode and b"no_documents" in failed.stderr


def test_the_task_passes_the_type_checker_against_the_client(client):
    command = ["mypy", "--config-file", os.devnull, "--strict", "--follow-imports", "silent", ROOT / "examples/task.py"]
    subprocess.run(command, env={**os.environ, "MYPYPATH": str(client)}, check=True)


def test_typescript_types_compile(tmp_path):
    (tmp_path / "use.ts").write_text("""
        import type { components, operations } from "./corpusmill";
        const spec: components["schemas"]["JobSpec"] = {corpus: "web", clean: {steps: [{near_dedup: {threshold: 0.7}}]}, pack: {}};
        // @ts-expect-error
        const wrong: components["schemas"]["JobSpec"] = {pack: {format: "csv"}};
        type Jobs = operations["list_jobs"]["responses"][200]["content"]["application/json"];
        const states = (page: Jobs): components["schemas"]["JobState"][] => page.items.map((job) => job.state);
    """)
    npx = ["npx", "--yes", "--package", "openapi-typescript@7", "--package", "typescript@5"]
    generate = ["openapi-typescript", DOCUMENT, "--output", "corpusmill.ts"]
    subprocess.run([*npx, *generate], cwd=tmp_path, check=True)
    subprocess.run([*npx, "tsc", "--strict", "--noEmit", "use.ts"], cwd=tmp_path, check=True)


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    """A server with what the examples name."""
    with serve(BINARY, tmp_path_factory.mktemp("data")) as service:
        service.upload("web", optional("TEST_DATA", "web-c4-wimbd/c4-sample.00000-of-00001.json.gz"))
        service.upload("benchmark", ROOT / "LICENSE", "?documents=paragraph")
        parts = [
            (path.relative_to(ROOT).parts[1], part)
            for path in ROOT.glob("src/*/**/*.rs")
            for part in path.read_text().split("\n\n")
        ]
        lines = "".join(json.dumps({"source": source, "text": text}) + "\n" for source, text in sorted(parts))
        service.open("PUT", "/v1/corpora/code/files/a.jsonl", lines.encode())
        service.call("POST", "/v1/tokenizers", SCHEMAS["HubImport"]["example"])
        yield service


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/specs/*.json")), ids=lambda path: path.stem)
def test_a_spec_runs_and_the_client_reads_its_job(stocked, client, path, monkeypatch):
    monkeypatch.syspath_prepend(client)
    from corpusmill_client.models import Job, JobSpec

    spec = json.loads(path.read_text())
    validate(spec, "JobSpec")
    resolved = stocked.call("POST", "/v1/jobs/validate", JobSpec.from_dict(spec).to_dict())
    assert resolved == stocked.call("POST", "/v1/jobs/validate", spec)
    job = stocked.run(**spec)
    validate(job, "Job")
    assert Job.from_dict(job).result.to_dict() == job["result"]


def test_the_documents_examples_fit_their_schemas_and_the_server_takes_each_request(stocked):
    for name, schema in SCHEMAS.items():
        if "example" in schema:
            validate(schema["example"], name)
    stocked.run(corpus="code", output="any", train={"vocab_size": 400})
    sweep = stocked.run(corpus="code", sweep={"vocab_sizes": [300, 310, 320, 330], "holdout": 0.1})
    sent = 0
    # In reverse, so that the job is validated before it takes its name.
    for path, item in reversed(json.loads(DOCUMENT.read_text())["paths"].items()):
        if body := item.get("post", {}).get("requestBody"):
            example = SCHEMAS[body["content"]["application/json"]["schema"]["$ref"].split("/")[-1]]["example"]
            stocked.call("POST", path.format(name="any", id=sweep["id"]), example)
            sent += 1
    assert sent == 9
