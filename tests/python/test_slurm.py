"""Under scripts/with-slurm. With TEST_MIX, the corpus is the `small.jsonl` beside it."""

import contextlib
import json
import os
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from conftest import BINARY, ROOT, optional
from helpers import JOB, eventually
from model2vec import StaticModel
from service import serve
from tokenizers import Tokenizer, models, pre_tokenizers

# One task at a time on each node.
SLURM = [
    "--executor",
    "slurm",
    "--slurm-cpus",
    "1",
    "--slurm-arg=--exclusive",
    "--slurm-partition",
    "main",
    "--slurm-time",
    "10",
]
SPEC = {"corpus": "web", "output": "out", "evaluate": {}, **JOB}


@pytest.fixture
def data(tmp_path):
    optional("SLURM_CONF")
    yield tmp_path / "it's $(a) %j"
    eventually(lambda: not squeue("%i"))


@pytest.fixture
def corpus(file):
    return Path(os.environ["TEST_MIX"]).with_name("small.jsonl") if "TEST_MIX" in os.environ else file


def squeue(format, *flags):
    return subprocess.check_output(["squeue", "--noheader", f"--format={format}", *flags], text=True).split()


def log(service, job):
    return [line["message"] for line in service.call("GET", f"/v1/jobs/{job['id']}/log?limit=1000")["items"]]


def assert_ends_as_locally(service, job, corpus, folder):
    job = service.call("GET", f"/v1/jobs/{job['id']}?wait=900")
    assert job["state"] == "succeeded", job["error"]
    with serve(BINARY, folder / "local") as local:
        local.upload("web", corpus)
        expected = local.run(**SPEC)["result"]["evaluate"]["metrics"][0]
        assert service.digests("out") == local.digests("out")
    assert job["result"]["evaluate"]["metrics"][0]["tokens"] == expected["tokens"]
    return job


@contextlib.contextmanager
def held(service, data, corpus):
    """A job with a worker on each node blocked mid-task, on a named pipe that stands in for a shard."""
    service.upload("web", corpus)
    shards = sorted(data.glob("objects/*/*.shard"))
    saved = {shard: shard.read_bytes() for shard in (shards[1], shards[-1])}
    for shard in saved:
        shard.unlink()
        os.mkfifo(shard)
    job, pipes = service.call("POST", "/v1/jobs", SPEC), {}

    def all_are_being_read():
        for shard in saved.keys() - pipes.keys():
            with contextlib.suppress(OSError):
                pipes[shard] = os.open(shard, os.O_WRONLY | os.O_NONBLOCK)
        return len(pipes) == 2

    eventually(all_are_being_read)
    assert sorted(squeue("%N", "--states=RUNNING")) == ["node1", "node2"]
    eventually(lambda: (service.call("GET", f"/v1/jobs/{job['id']}")["progress"] or {}).get("done"))
    for shard, content in saved.items():
        shard.unlink()
        shard.write_bytes(content)
    yield job
    for shard, pipe in pipes.items():
        os.set_blocking(pipe, True)
        with contextlib.suppress(BrokenPipeError), open(pipe, "wb") as out:
            out.write(saved[shard])


def test_an_import_and_the_whole_job_give_the_local_bytes(data, corpus, tmp_path):
    with serve(BINARY, data, "--executor", "slurm", "--import-root", str(corpus.parent)) as service:
        job = service.call("POST", "/v1/jobs", {**SPEC, "import": {"uri": str(corpus)}})
        assert_ends_as_locally(service, job, corpus, tmp_path)
        lines = log(service, job)
        assert (
            sum(line.startswith("Submitted") for line in lines) == sum(line.startswith("Stage") for line in lines) > 10
        )


def test_curating_and_blending_two_corpora_gives_the_local_result(data, corpus, tmp_path):
    steps = [
        {"signals": {}},
        {"replace": {"pattern": "e+", "with": "E", "when": "signals.chars % 2 = 0"}},
        {"exact_dedup": {"keep": {"highest": "source_corpus"}, "count_field": "copies"}},
        {"filter": {"where": "signals.words % 10 > 0", "flag": "why"}},
        {"quantile": {"field": "signals.chars", "keep_top": 0.5, "by": "why"}},
        {"sample": {"fraction": 0.5}},
        {"set": {"fields": {"weight": "copies / 2"}, "drop": ["signals"]}},
    ]
    mix = [{"weight": 2, "max_epochs": 3, "fim": {}}, {"corpus": "a", "weight": 1}]
    special_tokens = ["<|endoftext|>", "<|pad|>", "<fim_prefix>", "<fim_middle>", "<fim_suffix>"]
    later = {
        "profile": {},
        "train": {"vocab_size": 300, "special_tokens": special_tokens, "holdout": 0},
        "pack": {"mix": mix},
    }
    outcomes = []
    for folder, flags in ((data, ["--executor", "slurm"]), (tmp_path / "local", [])):
        with serve(BINARY, folder, *flags) as service:
            for name in "ab":
                service.upload(name, corpus)
            result = service.run(corpora=["a", "b"], output="out", clean={"steps": steps}, **later)["result"]
            lists = (f"/v1/corpora/out/{route}" for route in ("export", "removed?limit=1000", "changed?limit=1000"))
            figures = {name: {**part, "seconds": 0} for name, part in result.items()}
            outcomes.append((figures, service.digests("out"), [service.open("GET", path).read() for path in lists]))
    assert outcomes[0] == outcomes[1]


def test_a_split_file_kept_signatures_and_a_pack_in_waves_give_the_local_result(data, file, tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_SCALE_DOWN", "512")
    spec = {
        "corpus": "web",
        "output": "out",
        "import": {"uri": file.name},
        "clean": {"steps": [{"exact_dedup": {"against": "old"}}]},
        "train": {"vocab_size": 300, "holdout": 0},
        "pack": {"sequence_length": 256, "max_file_bytes": 2_000_000},
    }
    outcomes = []
    for folder, flags in ((data, ["--executor", "slurm"]), (tmp_path / "local", [])):
        with serve(BINARY, folder, "--import-root", str(tmp_path), *flags) as service:
            service.open("PUT", "/v1/corpora/old/files/a.jsonl", b"".join(file.read_bytes().splitlines(True)[:99]))
            assert service.run(**spec)["result"]["clean"]["documents_out"] == 1401
            stages = [name for name, _ in service.stages()]
            assert "read_parts" in stages and stages.count("write") > 1
            assert len(list(folder.glob("objects/*/signatures-*"))) == 2
            outcomes.append(service.digests("out"))
    assert outcomes[0] == outcomes[1]


def test_a_crawl_gives_the_local_result(data, tmp_path):
    crawl = optional("TEST_DATA", "format-warc/warcfile.warc.gz")
    steps = [{"url_filter": {"blocklist": "list"}}, {"extract": {}}]
    outcomes = []
    for folder, flags in ((data, ["--executor", "slurm"]), (tmp_path / "local", [])):
        with serve(BINARY, folder, *flags) as service:
            service.upload("crawl", crawl)
            service.open("PUT", "/v1/corpora/list/files/domains", b"live-radsport.ch")
            service.run(corpus="crawl", output="out", clean={"steps": steps})
            outcomes.append([service.open("GET", f"/v1/corpora/out/{route}").read() for route in ("export", "removed")])
    assert outcomes[0] == outcomes[1] and outcomes[0][1].count(b"blocked_domain") == 2


def test_a_trained_model_and_an_external_step_give_the_local_result(data, corpus, tmp_path):
    steps = [
        {"classify": {"model": "out", "field": "kind"}},
        {"external": {"name": "digits", "settings": {"max_share": 0}}},
    ]
    step = "digits=" + shlex.join([sys.executable, str(ROOT / "examples/steps/max_digits.py")])
    paths = ("corpora/out/export", "corpora/out/removed", "models/out/files/model.bin")
    outcomes = []
    for folder, flags in ((data, ["--executor", "slurm"]), (tmp_path / "local", [])):
        with serve(BINARY, folder, "--step", step, *flags) as service:
            service.upload("web", corpus)
            service.upload("docs", ROOT / "docs/cleaning.md", "?documents=paragraph")
            service.run(corpus="web", output="out", train_classifier={"positive": "docs"}, clean={"steps": steps})
            outcomes.append([service.open("GET", f"/v1/{path}").read() for path in paths])
    assert outcomes[0] == outcomes[1] and b"digits" in outcomes[0][1]


def test_only_the_stage_that_signs_asks_for_a_gpu_and_deduplication_gives_the_local_result(data, corpus, tmp_path):
    """The binary needs the feature `gpu`."""
    vectors = np.random.default_rng(0).standard_normal((3, 8), "float32")
    tokenizer = Tokenizer(models.WordLevel({"[UNK]": 0, "the": 1, "of": 2}, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    StaticModel(vectors, tokenizer).save_pretrained(tmp_path / "static")
    steps = [
        {"near_dedup": {"shingle_size": 1, "threshold": 0.35}},
        {"substring_dedup": {"min_bytes": 20}},
        {"line_dedup": {}},
        {"semantic_dedup": {"model": "static", "threshold": 1}},
    ]
    outcomes = []
    for folder, flags in ((data, ["--executor", "slurm", "--slurm-gpus", "1"]), (tmp_path / "local", [])):
        with serve(BINARY, folder, *flags) as service:
            service.upload("web", corpus)
            service.upload_folder("static", tmp_path / "static")
            job = service.run(corpus="web", output="out", clean={"steps": steps})
            outcomes.append([job["result"]["clean"]["steps"], service.open("GET", "/v1/corpora/out/export").read()])
            if flags:
                assert any("Signatures are computed on" in line for line in log(service, job))
                arrays = [line.split()[3] for line in log(service, job) if line.startswith("Submitted")]
                requests = [set(squeue("%b", "--states=all", f"--jobs={array}")) for array in arrays]
                assert ["gpu" in str(request) for request in requests] == [True] + [False] * (len(arrays) - 1)
    assert outcomes[0] == outcomes[1] and outcomes[0][0][1]["bytes_deleted"] and outcomes[0][0][3]["removed"]


def test_superbpe_and_parity_give_the_local_tokenizers(data, tmp_path):
    articles = optional("TEST_DATA", "udhr-parallel/udhr-articles.jsonl")
    methods = [{"superword": {}}, {"parity": {"group_by": "article", "dev_corpus": "udhr"}}]
    outcomes = []
    for folder, flags in ((data, ["--executor", "slurm"]), (tmp_path / "local", [])):
        with serve(BINARY, folder, *flags) as service:
            service.upload("udhr", articles)
            jobs = [service.run(corpus="udhr", train={"vocab_size": 400, "holdout": 0, **one}) for one in methods]
            outcomes.append([service.call("GET", f"/v1/tokenizers/{job['id']}")["fingerprint"] for job in jobs])
    assert outcomes[0] == outcomes[1]


def test_an_export_to_a_folder_has_every_document(data, file, tmp_path):
    (tmp_path / "made").mkdir()
    with serve(BINARY, data, "--executor", "slurm", "--export-root", str(tmp_path / "made")) as service:
        service.upload("web", file)
        service.run(corpus="web", export={"uri": "web", "format": "parquet"})
    (part,) = (tmp_path / "made/web").glob("part-*.parquet")
    assert pq.read_table(part)["text"].to_pylist() == [json.loads(line)["text"] for line in file.open()]


def test_a_canceled_element_has_only_its_own_tasks_run_again(data, corpus, tmp_path):
    with serve(BINARY, data, *SLURM) as service:
        with held(service, data, corpus) as job:
            victim = squeue("%i", "--states=RUNNING")[0]
            subprocess.run(["scancel", victim], check=True)
            eventually(lambda: victim not in squeue("%i"))
        assert assert_ends_as_locally(service, job, corpus, tmp_path)["attempt"] == 1
        lines = log(service, job)
        assert [line for line in lines if line.startswith("Submitted")][1].endswith(" for 1 tasks.")
        assert any(line.startswith(f"Slurm job {victim}:") and "CANCELLED" in line for line in lines)


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_restarted_server_reattaches(data, corpus, tmp_path, stop):
    with contextlib.ExitStack() as stack:
        first = stack.enter_context(serve(BINARY, data, *SLURM))
        with held(first, data, corpus) as job:
            (array,) = set(squeue("%F"))
            os.kill(first.pid, stop)
            os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOWAIT)
            second = stack.enter_context(serve(BINARY, data, *SLURM))
            eventually(lambda: f"Reattached to Slurm array {array}." in log(second, job))
            assert set(squeue("%F")) == {array}
        assert_ends_as_locally(second, job, corpus, tmp_path)


def test_a_cancel_reaches_the_array(data, corpus):
    with serve(BINARY, data, *SLURM) as service, held(service, data, corpus) as job:
        service.call("POST", f"/v1/jobs/{job['id']}/cancel")
        eventually(lambda: not squeue("%i"))


def test_each_kind_of_failure_says_why(data, file, tmp_path):
    other_build = tmp_path / "other"
    other_build.write_text(f'#!/bin/sh\nsed -i \'s/"build":"/&0./\' ../stage.json\nexec {BINARY} "$@"\n')
    other_build.chmod(0o755)
    failures = [
        (["--slurm-binary", "/absent/corpusmill"], "worker_lost", "/absent/corpusmill: not found"),
        (["--slurm-binary", str(other_build)], "internal", "but the worker is"),
    ]
    with pytest.raises(RuntimeError, match="nvalid partition"):
        with serve(BINARY, data, "--executor", "slurm", "--slurm-partition", "absent"):
            pass
    with serve(BINARY, data, "--executor", "slurm", "--slurm-memory", "1TiB") as service:
        assert "No node of the cluster can run a worker" in service.log.read_text()
    for flags, code, mention in failures:
        with serve(BINARY, data, "--executor", "slurm", "--slurm-workers", "1", *flags) as service:
            service.upload("web", file)
            error = service.call("POST", "/v1/jobs?wait=300", {"corpus": "web", "clean": {}})["error"]
            assert error["code"] == code and mention in error["detail"], error


SHORT = {"corpus": "web", "clean": {"steps": [{"length": {}}]}}


def stop_controller():
    pid = int(Path(os.environ["SLURM_CONF"]).with_name("slurmctld.pid").read_text())
    subprocess.run(["scontrol", "shutdown", "slurmctld"], check=True)
    eventually(lambda: not Path(f"/proc/{pid}/exe").exists())


def start_controller():
    subprocess.run(["slurmctld"], check=True)
    idle = ["sinfo", "--noheader", "--states=idle,allocated,mixed", "--responding", "--format=%n"]
    eventually(lambda: subprocess.run(idle, capture_output=True).stdout)


@contextlib.contextmanager
def configured(lines):
    """The cluster with further lines in its configuration."""
    conf = Path(os.environ["SLURM_CONF"])
    usual = conf.read_text()
    try:
        stop_controller()
        conf.write_text(usual + lines)
        start_controller()
        yield
    finally:
        stop_controller()
        conf.write_text(usual)
        start_controller()


def test_a_controller_that_is_down_costs_no_attempt(data, file):
    with serve(BINARY, data, *SLURM) as service:
        service.upload("web", file)
        stop_controller()
        try:
            job = service.call("POST", "/v1/jobs", SHORT)
            eventually(lambda: any("Unable to contact" in line for line in log(service, job)))
        finally:
            start_controller()
        job = service.call("GET", f"/v1/jobs/{job['id']}?wait=300")
        assert (job["state"], job["attempt"]) == ("succeeded", 1)


def test_a_site_with_small_arrays_that_demands_memory_by_the_core(data, file):
    Path(os.environ["SLURM_CONF"]).with_name("job_submit.lua").write_text("""
        function slurm_job_submit(job)
            if job.min_mem_per_cpu then return slurm.SUCCESS end
            slurm.log_user("Ask for memory with --mem-per-cpu.")
            return slurm.ERROR
        end
        function slurm_job_modify() return slurm.SUCCESS end
    """)
    with configured("MaxArraySize=2\nJobSubmitPlugins=lua\n"):
        for flags in ([], ["--slurm-arg=--mem-per-cpu=1G"]):
            with serve(BINARY, data, *SLURM, *flags) as service:
                service.upload("web", file)
                service.run(**SHORT)
                assert "at most 2 elements" in service.log.read_text()
    with configured("MaxArraySize=0\n"), pytest.raises(RuntimeError, match="MaxArraySize"), serve(BINARY, data, *SLURM):
        pass


def test_a_cancel_reaches_an_array_that_no_server_follows_whatever_the_environment(data, corpus, tmp_path):
    # Naming a cluster needs Slurm's accounting database. These stand-ins answer as its commands then do: without
    # the name they show another cluster, which has none of our jobs.
    (commands := tmp_path / "bin").mkdir()
    for name, heading in {"sbatch": "", "scontrol": "", "scancel": "", "squeue": "CLUSTER: far"}.items():
        (commands / name).write_text(f"""#!/bin/bash
            [[ " $* " == *" --clusters=far "* ]] || exit 0
            for each; do shift; [[ $each == --clusters=far ]] || set -- "$@" "$each"; done
            echo -n '{heading}\n'; exec {shutil.which(name)} "$@"
        """)
        (commands / name).chmod(0o755)
    inherited = ["SQUEUE_PARTITION=absent", "SCANCEL_PARTITION=absent", "SBATCH_WAIT=1", "SBATCH_MEM_PER_CPU=1G"]
    within = ["env", f"PATH={commands}:{os.environ['PATH']}", *inherited]
    flags = [*SLURM, "--slurm-arg=--clusters=far"]
    with serve(BINARY, data, *flags, within=within) as first, held(first, data, corpus) as job:
        os.kill(first.pid, signal.SIGKILL)
        os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOWAIT)
        # A job that is not due stays queued, so the next server cannot reattach before the cancel.
        with contextlib.closing(sqlite3.connect(data / "corpusmill.db")) as database, database:
            database.execute("UPDATE jobs SET state = 'queued', due_at = 1000000000000000")
        with serve(BINARY, data, *flags, within=within) as second:
            assert len(set(squeue("%F"))) == 1
            second.call("POST", f"/v1/jobs/{job['id']}/cancel")
            eventually(lambda: not squeue("%i"))
            assert second.run(**SHORT)["attempt"] == 1
            assert sum(line.startswith("Submitted") for line in log(second, job)) == 1
