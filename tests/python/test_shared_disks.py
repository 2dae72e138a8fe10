"""The server on a disk that behaves as NFS, BeeGFS and Lustre do. shared_disk.c makes it so."""

import subprocess
from pathlib import Path

import pytest
from conftest import BINARY
from helpers import JOB
from service import serve


@pytest.fixture(scope="module")
def preload(tmp_path_factory):
    library = tmp_path_factory.mktemp("library") / "shared_disk.so"
    source = Path(__file__).with_name("shared_disk.c")
    subprocess.run(["cc", "-Wall", "-Werror", "-shared", "-fPIC", "-o", library, source, "-ldl"], check=True)
    return ["env", f"LD_PRELOAD={library}"]


@pytest.fixture
def text(tmp_path, file):
    (tmp_path / "in").mkdir()
    for number, line in enumerate(file.read_text().splitlines()[:100]):
        (tmp_path / f"in/{number}.jsonl").write_text(line)
    return tmp_path / "in"


def whole_job(data, text, *flags, within=()):
    with serve(BINARY, data, "--import-root", str(text), *flags, within=within) as service:
        job = service.run(corpus="web", output="out", **JOB, **{"import": {"uri": "*"}})
        assert job["attempt"] == 1
        return service.digests("out"), service.log.read_text()


@pytest.mark.parametrize("kind", ["nfs", "beegfs", "linkless"])
def test_a_job_gives_the_bytes_that_it_gives_on_a_local_disk(kind, preload, text, tmp_path):
    digests, log = whole_job(tmp_path / kind, text, within=[*preload, f"SHARED_DISK={kind}"])
    assert digests == whole_job(tmp_path / "local", text)[0]
    assert ("copies each output" in log) == (kind != "nfs")


def test_without_locks_the_database_must_be_elsewhere(preload, text, tmp_path):
    data = tmp_path / "lustre/data"
    with pytest.raises(RuntimeError, match="has no file locks.*--database-url"), serve(BINARY, data, within=preload):
        pass
    local = ["--database-url", f"sqlite:{tmp_path}/local.db"]
    whole_job(data, text, *local, within=preload)
    with serve(BINARY, data, *local, within=preload):
        with pytest.raises(RuntimeError, match="another server"), serve(BINARY, data, *local, within=preload):
            pass
    run = subprocess.run([*preload, BINARY, "run", text, "--out", data / "out"], capture_output=True, text=True)
    assert run.returncode == 2 and "no file locks" in run.stderr


# The file is resolved at submission, when it is listed, and when it is opened.
@pytest.mark.parametrize("use", [2, 3])
def test_a_passing_io_error_costs_an_attempt_and_no_file(use, preload, tmp_path):
    (root := tmp_path / "in").mkdir()
    (root / "flaky.txt").write_text("text")
    (root / "other.txt").write_text("a longer text")
    (count := tmp_path / "count").write_bytes(bytes(use))
    with serve(
        BINARY, tmp_path / "data", "--import-root", str(root), within=[*preload, f"FLAKY_COUNT={count}"]
    ) as service:
        job = service.run(corpus="web", **{"import": {"uri": "*"}})
    assert (job["result"]["import"]["documents"], job["attempt"], count.stat().st_size) == (2, 2, 0)
