"""Kill the server or a worker at random moments, and check that nothing acknowledged is lost.

It uses Postgres if TEST_POSTGRES_URL is set, as under scripts/with-postgres. With a debug build,
CORPUSMILL_SCALE_DOWN=2048 has the import split its file, and `pack` use partitions.
"""

import argparse
import contextlib
import hashlib
import http.client
import os
import random
import shutil
import signal
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path
from typing import Any

from service import Refused, Service, serve

STEPS = [
    {"repair": {}},
    {"signals": {}},
    {"exact_dedup": {}},
    {"near_dedup": {"against": "old"}},
    {"line_dedup": {}},
    {"substring_dedup": {}},
    {"quantile": {"field": "signals.words", "keep_top": 0.9}},
]
MIX = [
    {"name": "even", "weight": 2, "where": "signals.chars % 2 = 0"},
    {"name": "odd", "weight": 3, "where": "signals.chars % 2 = 1", "max_epochs": 3},
]
# Two files, the cleaned corpus, the tokenizer and the dataset.
OBJECTS_PER_ROUND = 5


def spec(name: str, file: Path) -> dict[str, Any]:
    """The corpus has the file twice, once uploaded and once imported."""
    return {
        "corpus": name,
        "output": f"{name}.out",
        "import": {"uri": f"again/{file.name}"},
        "clean": {"steps": STEPS},
        "profile": {},
        "train": {"vocab_size": 2000},
        "pack": {"sequence_length": 256, "mix": MIX},
        "export": {"uri": name},
    }


def check_export(service: Service, name: str, folder: Path) -> None:
    """The folder must hold the dataset's files, and nothing that a killed worker left."""
    files = service.call("GET", f"/v1/datasets/{name}.out")["files"]
    found = {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in folder.rglob("*")
        if path.is_file()
    }
    if found != {file["path"]: file["sha256"] for file in files}:
        raise RuntimeError(f"The export of {name} differs from its dataset: {sorted(found)}")


def upload_old(service: Service, file: Path) -> None:
    """The jobs deduplicate against this corpus, and so keep their signatures with it."""
    service.open("PUT", "/v1/corpora/old/files/a.jsonl", b"".join(file.read_bytes().splitlines(keepends=True)[::20]))


class Soak:
    def __init__(self, file: Path, expected: tuple[str, ...]) -> None:
        self.file, self.expected = file, expected
        self.service: Service
        self.calm = threading.Event()
        self.tally: Counter[str] = Counter()

    def insist(self, act: Callable[[Service], Any]) -> Any:
        deadline = time.monotonic() + 120
        while True:
            try:
                return act(self.service)
            except (OSError, http.client.HTTPException):
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.05)

    def submit(self, name: str) -> str:
        """A reserved name shows that a request whose answer was lost did arrive."""
        try:
            return str(self.insist(lambda s: s.call("POST", "/v1/jobs", spec(name, self.file)))["id"])
        except Refused as refusal:
            if refusal.status != 409:
                raise
        jobs = self.insist(lambda s: s.call("GET", "/v1/jobs?limit=1000"))["items"]
        (id,) = (job["id"] for job in jobs if job["spec"]["corpus"] == name)
        return str(id)

    def round(self, name: str) -> None:
        self.insist(lambda s: s.upload(name, self.file))
        path = f"/v1/jobs/{self.submit(name)}"
        while (job := self.insist(lambda s: s.call("GET", f"{path}?wait=60")))["state"] != "succeeded":
            if job["state"] == "failed":
                # Only a worker that was killed three times over may fail a job.
                if job["error"]["code"] != "worker_lost":
                    raise RuntimeError(job["error"])
                self.tally["retries"] += 1
                with contextlib.suppress(Refused):
                    self.insist(lambda s: s.call("POST", f"{path}/retry"))
        if self.insist(lambda s: s.digests(f"{name}.out")) != self.expected:
            raise RuntimeError(f"{name} differs from the undisturbed run.")
        self.tally["jobs"] += 1

    def client(self, number: int) -> list[str]:
        names = []
        for turn in count():
            names.append(f"c{number}-{turn}")
            self.round(names[-1])
            if self.calm.is_set():
                break
        return names


def workers(server: int) -> list[int]:
    found = []
    for children in Path(f"/proc/{server}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            found += [int(pid) for pid in children.read_text().split()]
    return found


def soak(binary: Path, file: Path, kills: int, folder: Path, flags: list[str]) -> Counter[str]:
    (folder / "root/again").mkdir(parents=True)
    shutil.copy(file, folder / "root/again")
    (folder / "made").mkdir()
    root = ["--import-root", str(folder / "root"), "--export-root", str(folder / "made")]
    with serve(binary, folder / "undisturbed", *root) as service:
        upload_old(service, file)
        service.upload("web", file)
        start = time.perf_counter()
        service.run(**spec("web", file))
        seconds, run = time.perf_counter() - start, Soak(file, service.digests("web.out"))
        check_export(service, "web", folder / "made/web")
    rng, data, flags = random.Random(0), folder / "data", [*flags, *root, "--lease-seconds", "2"]
    with serve(binary, data, *flags) as service:
        upload_old(service, file)
    # On Postgres, a job waits out its lease first.
    longest = 2 * seconds + (2 if "--database-url" in flags else 0)
    run.service = Service("http://127.0.0.1:0", 0, Path())
    pool = ThreadPoolExecutor()
    clients = [pool.submit(run.client, number) for number in range(3)]
    while run.tally["server kills"] + run.tally["worker kills"] < kills:
        with serve(binary, data, *flags) as run.service:
            time.sleep(rng.uniform(0, longest))
            if rng.random() < 0.3 and (victims := workers(run.service.pid)):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(rng.choice(victims), signal.SIGKILL)
                    run.tally["worker kills"] += 1
                time.sleep(rng.uniform(0, seconds))
            os.kill(run.service.pid, signal.SIGKILL)
            run.tally["server kills"] += 1
    run.calm.set()
    with serve(binary, data, *flags) as run.service:
        names = [name for client in clients for name in client.result()]
        for name in names:
            if (
                run.service.digests(f"{name}.out") != run.expected
                or not run.service.call("GET", f"/v1/corpora/{name}")["documents"]
            ):
                raise RuntimeError(f"{name} was acknowledged, and has changed.")
            check_export(run.service, name, folder / "made" / name)
        deadline = time.monotonic() + 60
        objects = OBJECTS_PER_ROUND * len(names) + 1
        while len(list(data.glob("objects/*"))) != objects or [*data.glob("jobs/*"), *data.glob("staging/*/*")]:
            if time.monotonic() > deadline:
                raise RuntimeError("Leftovers were not swept up.")
            time.sleep(0.2)
    return run.tally


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("file", type=Path, help="a few megabytes of documents")
    args = parser.parse_args()
    flags = ["--database-url", url] if (url := os.environ.get("TEST_POSTGRES_URL")) else []
    with tempfile.TemporaryDirectory() as folder:
        print(dict(soak(args.binary, args.file, args.kills, Path(folder), flags)))


if __name__ == "__main__":
    main()
