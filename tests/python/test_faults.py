"""A full disk, a database that goes away, kills, a crowd of clients, and several servers."""

import json
import os
import re
import signal
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
from conftest import BINARY
from helpers import JOB, eventually, status
from service import serve
from soak import soak, workers


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    return request.getfixturevalue("postgres") if request.param == "postgres" else []


@contextmanager
def small_disk(data, megabytes):
    """Gives a command that enters a namespace in which `data` is a tmpfs, and a path that leads there from outside."""
    data.mkdir()
    script = f'mount -t tmpfs -o size={megabytes}m tmpfs "$0" && echo && exec cat'
    command = ["unshare", "--mount", "--map-root-user", "sh", "-c", script, data]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline()
        enter = ["nsenter", "--user", "--mount", "--preserve-credentials", "--target", str(holder.pid)]
        yield enter, Path(f"/proc/{holder.pid}/root{data}")


def fill(filler):
    with pytest.raises(OSError, match="No space"), filler.open("ab", buffering=0) as out:
        while True:
            out.write(bytes(1 << 16))


def count(service, state):
    return len(service.call("GET", f"/v1/jobs?state={state}&limit=1000")["items"])


def test_a_full_disk_refuses_and_fails_cleanly_and_can_be_freed(tmp_path, file):
    with small_disk(tmp_path / "data", 32) as (enter, data), serve(BINARY, tmp_path / "data", within=enter) as service:
        service.upload("web", file)
        for number in range(4):
            service.open("PUT", f"/v1/corpora/spare/files/{number}.jsonl", file.read_bytes())
        service.run(corpus="web", output="undisturbed", **JOB)
        eventually(lambda: not list(data.glob("jobs/*")))
        fill(filler := data / "filler")

        assert status(service, "PUT", "/v1/corpora/late/files/a.jsonl", file.read_bytes()) == 507
        assert status(service, "GET", "/v1/corpora/late") == 404
        spec = {"corpus": "web", "output": "out", **JOB}
        assert status(service, "POST", "/v1/jobs", json.dumps(spec).encode()) == 507
        assert status(service, "DELETE", "/v1/corpora/spare") == 204

        job, failed_in = service.call("POST", "/v1/jobs?wait=300", spec), set()
        while job["state"] != "succeeded":
            assert (job["error"]["code"], job["error"]["retryable"]) == ("disk_full", True)
            if job["progress"]:
                failed_in.add(job["progress"]["operation"])
            os.truncate(filler, filler.stat().st_size - 200_000)
            while status(service, "POST", f"/v1/jobs/{job['id']}/retry") == 507:
                os.truncate(filler, filler.stat().st_size - 200_000)
            job = service.call("GET", f"/v1/jobs/{job['id']}?wait=300")
        assert failed_in
        assert service.digests("out") == service.digests("undisturbed")


def test_a_job_that_will_not_fit_says_so_at_its_start(tmp_path, file):
    with small_disk(tmp_path / "data", 32) as (enter, data), serve(BINARY, tmp_path / "data", within=enter) as service:
        service.upload("web", file)
        service.run(corpus="web", output="t", train={"vocab_size": 300})
        eventually(lambda: not list(data.glob("jobs/*")))
        fill(filler := data / "filler")
        os.truncate(filler, filler.stat().st_size - 2_000_000)
        pack = {"tokens": 400_000, "position_ids": True, "labels": True}
        spec = {"corpus": "web", "tokenizer": "t", "clean": {}, "pack": pack}

        job = service.call("POST", "/v1/jobs?wait=300", spec)
        assert (job["error"]["code"], job["progress"], job["result"]) == ("disk_full", None, {})
        assert re.search(r"needs about 5\.\d MiB of disk, and .* has 1\.\d MiB free", job["error"]["detail"])
        assert status(service, "GET", "/readyz") == 200

        # A filter may leave any share, so this job is only warned.
        spec |= {"clean": {"steps": [{"sample": {"documents": 5}}]}, "pack": pack | {"tokens": None}}
        assert "may need" in service.run(**spec)["warnings"][0]
        filler.unlink()
        assert service.call("POST", f"/v1/jobs/{job['id']}/retry?wait=300")["state"] == "succeeded"


def test_a_full_disk_pauses_a_long_queue_which_can_then_be_cleared(tmp_path, file):
    spec = {"corpus": "web", "clean": {"steps": [{"length": {}}]}}
    with small_disk(tmp_path / "data", 40) as (enter, data):
        with serve(BINARY, tmp_path / "data", within=enter) as service:
            service.upload("web", file)
            # The jobs wait behind a pipe in a shard's place until all have been submitted.
            shard = min(data.glob("objects/*/*.shard"))
            shard.rename(data / "aside")
            os.mkfifo(shard)
            for _ in range(300):
                service.call("POST", "/v1/jobs", spec)
        (data / "aside").replace(shard)

        with serve(BINARY, tmp_path / "data", within=enter) as service:
            eventually(lambda: status(service, "GET", "/readyz") == 503 and not count(service, "running"))
            time.sleep(2)
            failed = count(service, "failed")
            assert failed < 10 and count(service, "queued") > 200

        with serve(BINARY, tmp_path / "data", within=enter) as service:
            time.sleep(2)
            assert (status(service, "GET", "/readyz"), count(service, "failed")) == (503, failed)
            queued = service.call("GET", "/v1/jobs?state=queued&limit=1000")["items"]
            assert "paused" in service.call("GET", f"/v1/jobs/{queued[0]['id']}")["warnings"][0]
            fill(data / "filler")
            for job in queued[3:100]:
                service.call("POST", f"/v1/jobs/{job['id']}/cancel")
        fill(data / "filler")

        with serve(BINARY, tmp_path / "data", within=enter) as service:
            fill(data / "filler")
            os.kill(service.pid, signal.SIGKILL)
        with serve(BINARY, tmp_path / "data", within=enter) as service:
            for job in queued[100:]:
                service.call("POST", f"/v1/jobs/{job['id']}/cancel")
                service.call("DELETE", f"/v1/jobs/{job['id']}")
            assert (status(service, "GET", "/readyz"), count(service, "queued")) == (503, 3)
            for job in service.call("GET", "/v1/jobs?state=succeeded")["items"]:
                service.call("DELETE", f"/v1/corpora/{job['id']}")
            for job in queued[:3]:
                assert service.call("GET", f"/v1/jobs/{job['id']}?wait=300")["state"] == "succeeded"
            assert status(service, "GET", "/readyz") == 200


def test_requests_get_503_while_postgres_is_down_and_a_job_outlasts_it(tmp_path, file, postgres):
    control = os.environ["TEST_POSTGRES_CTL"]
    with serve(BINARY, tmp_path / "data", *postgres, "--lease-seconds", "2") as service:
        service.upload("web", file)
        service.run(corpus="web", output="undisturbed", **JOB)
        job = service.call("POST", "/v1/jobs", {"corpus": "web", "output": "out", **JOB})
        subprocess.run([control, "--mode", "fast", "stop"], check=True)
        try:
            requests = [
                ("GET", "/readyz"),
                ("GET", "/v1/jobs"),
                ("DELETE", "/v1/corpora/web"),
                ("GET", "/healthz"),
                ("GET", "/metrics"),
            ]
            with ThreadPoolExecutor(5) as pool:
                assert list(pool.map(lambda request: status(service, *request), requests)) == [503, 503, 503, 200, 200]
        finally:
            subprocess.run([control, "restart"], check=True, stderr=subprocess.DEVNULL)
        eventually(lambda: status(service, "GET", "/readyz") == 200)
        assert service.call("GET", f"/v1/jobs/{job['id']}?wait=300")["state"] == "succeeded"
        assert service.digests("out") == service.digests("undisturbed")


def test_a_short_soak(tmp_path, file, database, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_SCALE_DOWN", "2048")
    assert soak(BINARY, file, 4 if database else 6, tmp_path, database)["jobs"] >= 3


def footprint(pid):
    """Open files, and the heap in MB."""
    kilobytes = re.search(r"RssAnon:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]
    return len(os.listdir(f"/proc/{pid}/fd")), int(kilobytes) // 1000


@pytest.mark.parametrize("count", [150, pytest.param(1000, marks=pytest.mark.benchmark)])
def test_jobs_from_fifty_clients_each_run_once(tmp_path, database, count):
    with serve(BINARY, tmp_path, *database) as service, ThreadPoolExecutor(50) as pool:
        service.open("PUT", "/v1/corpora/web/files/a.txt", b"some text")

        def crowd(jobs):
            return list(pool.map(lambda _: service.run(corpus="web", clean={"steps": [{"length": {}}]}), range(jobs)))

        crowd(max(50, count // 10))
        before, jobs = footprint(service.pid), crowd(count)
        assert {job["attempt"] for job in jobs} == {1} and len({job["id"] for job in jobs}) == count
        log = service.log.read_text()
        assert set(Counter(re.findall(r"job\{id=(\S+?)\}: operation started", log)).values()) == {1}
        assert "locked" not in log and "WARN" not in log
        eventually(lambda: footprint(service.pid)[0] <= before[0])
        print(f"open files and MB: {before} before, {footprint(service.pid)} after")


def test_three_servers_finish_each_job_once_while_one_is_killed_and_one_is_paused(tmp_path, postgres):
    def start(role):
        return stack.enter_context(serve(BINARY, tmp_path, *postgres, "--lease-seconds", "2", "--role", role))

    def with_a_job_in_hand(server, number):
        """Sends a signal once the server, stopped for a look, has begun more than it has ended."""
        os.kill(server.pid, signal.SIGSTOP)
        log = server.log.read_text()
        found = log.count("operation started") > log.count("job ended") > 3 and workers(server.pid)
        os.kill(server.pid, number if found else signal.SIGCONT)
        return found

    with ExitStack() as stack:
        api = start("api")
        api.open("PUT", "/v1/corpora/web/files/a.txt", b"some text")
        jobs = [api.call("POST", "/v1/jobs", {"corpus": "web", "output": "t", "train": {"holdout": 0}})["id"]]
        spec = {"corpus": "web", "tokenizer": "t", "evaluate": {}}
        jobs += [api.call("POST", "/v1/jobs", spec)["id"] for _ in range(200)]
        assert len(api.call("GET", "/v1/jobs?state=queued&limit=1000")["items"]) == 201

        killed, paused, survivor = start("worker"), start("all"), start("worker")
        stack.callback(os.kill, paused.pid, signal.SIGCONT)
        assert [status(survivor, "GET", path) for path in ("/v1/jobs", "/readyz")] == [404, 200]
        eventually(lambda: with_a_job_in_hand(killed, signal.SIGKILL))
        eventually(lambda: with_a_job_in_hand(paused, signal.SIGSTOP))
        ended = [api.call("GET", f"/v1/jobs/{id}?wait=300") for id in jobs]
        assert {job["state"] for job in ended} == {"succeeded"} and sum(job["attempt"] > 1 for job in ended) >= 2

        os.kill(paused.pid, signal.SIGCONT)
        eventually(lambda: re.search("took it over|could not record", paused.log.read_text()))
        assert [paused.call("GET", f"/v1/jobs/{id}") for id in jobs] == ended
        rows = api.call("GET", "/v1/tokenizers/t/metrics?limit=1000")["items"]
        assert sorted(row["job"] for row in rows) == jobs[1:]
        eventually(lambda: not list(tmp_path.glob("jobs/*")))
