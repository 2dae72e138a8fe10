"""Checks with Python's real readers.

TEST_BINARY is the server, and TEST_DATA a folder of public samples. TEST_TRAINER_PYTHON is a Python with
trainer-requirements.txt, and TEST_ENCODER_PYTHON one with `tokenizers` 1.0. Checks that are marked `benchmark` are
run by `benches/run check`, which sets TEST_MIX to its corpus.
A check that lacks its input is skipped, unless CI is set: then it fails.
"""

import gzip
import json
import os
import random
import subprocess
import uuid
from dataclasses import dataclass
from pathlib import Path

import pytest
from service import serve

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ["TEST_BINARY"])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skips_in_ci((yield))


def fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip is a failure in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    """Each file has its own server, so that the names in two files cannot collide."""
    with serve(BINARY, tmp_path_factory.mktemp("data")) as service:
        yield service


def optional(variable, relative=""):
    path = Path(os.environ.get(variable, "/nonexistent"), relative)
    if not path.exists():
        pytest.skip(f"{variable} does not lead to {relative or 'a file'}")
    return path


@dataclass
class Corpus:
    name: str
    file: Path
    texts: list


@pytest.fixture(scope="module", params=["sources", "c4", pytest.param("mix", marks=pytest.mark.benchmark)])
def corpus(request, service, tmp_path_factory):
    """Real text, uploaded under its name."""
    if request.param == "c4":
        file = optional("TEST_DATA", "web-c4-wimbd/c4-sample.00000-of-00001.json.gz")
    elif request.param == "mix":
        file = optional("TEST_MIX")
    else:
        file = tmp_path_factory.mktemp("corpus") / "sources.jsonl"
        parts = [part for path in sorted(ROOT.glob("src/**/*.rs")) for part in path.read_text().split("\n\n")]
        file.write_text("".join(json.dumps({"text": part}) + "\n" for part in parts))
    with (gzip.open if file.suffix == ".gz" else open)(file, "rb") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    uploaded = service.upload(request.param, file)
    assert (uploaded["documents"], uploaded["skipped"]["count"]) == (len(texts), 0)
    return Corpus(request.param, file, texts)


@pytest.fixture(scope="module")
def gpt2(service):
    return service.call("POST", "/v1/tokenizers", {"name": "gpt2", "hub": "openai-community/gpt2"})


@pytest.fixture
def file(tmp_path):
    words, rng = (ROOT / "LICENSE").read_text().split(), random.Random(0)
    lines = (json.dumps({"text": " ".join(rng.choices(words, k=150))}) + "\n" for _ in range(1500))
    (tmp_path / "a.jsonl").write_text("".join(lines))
    return tmp_path / "a.jsonl"


@pytest.fixture
def postgres():
    return new_database()


def new_database():
    """The flags for a database of its own."""
    optional("TEST_POSTGRES_CTL")
    admin, name = os.environ["TEST_POSTGRES_URL"], f"test_{uuid.uuid4().hex}"
    subprocess.run(["psql", "--quiet", admin, "--command", f"CREATE DATABASE {name}"], check=True)
    return ["--database-url", f"{admin.rsplit('/', 1)[0]}/{name}"]
