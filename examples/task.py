"""An orchestrator's task: upload, submit, wait and download. It is safe to run again after any failure.

With other files under the same NAME, it adds them to the corpus and makes the dataset again.

openapi-python-client generate --path openapi/openapi.json --output-path client && pip install ./client
python examples/task.py NAME FILE...
"""

import hashlib
import os
import sys
from pathlib import Path
from typing import TypeVar

from corpusmill_client import Client
from corpusmill_client.api.corpora import get_corpus, upload_corpus_file
from corpusmill_client.api.datasets import download_dataset_file, get_dataset
from corpusmill_client.api.jobs import get_job, retry_job, submit_job
from corpusmill_client.models import CleanSpec, Job, JobSpec, JobState, PackSpec, Problem, TrainSpec
from corpusmill_client.types import File

T = TypeVar("T")


def answer(response: T | Problem | None) -> T:
    if isinstance(response, Problem):
        raise RuntimeError(f"{response.code}: {response.detail}")
    if response is None:
        raise RuntimeError("The server gave no answer.")
    return response


def upload(client: Client, corpus: str, files: list[Path]) -> None:
    for path in files:
        with path.open("rb") as body:
            answer(upload_corpus_file.sync(corpus, path.name, client=client, body=File(body)))


def run(client: Client, spec: JobSpec, key: str) -> Job:
    """With the same `key`, this finds the first job, and resumes it if it had failed."""
    job = answer(submit_job.sync(client=client, body=spec, idempotency_key=key))
    if job.state in (JobState.FAILED, JobState.CANCELED):
        job = answer(retry_job.sync(job.id, client=client))
    while job.state in (JobState.QUEUED, JobState.RUNNING):
        job = answer(get_job.sync(job.id, client=client, wait=30))
    if job.state != JobState.SUCCEEDED:
        raise RuntimeError(f"Job {job.id} is {job.state}: {job.error}")
    return job


def download(client: Client, dataset: str, folder: Path) -> None:
    # An earlier dataset may have had another number of parts.
    for part in folder.glob("*/data-*.arrow"):
        part.unlink()
    for entry in answer(get_dataset.sync(dataset, client=client)).files:
        content = answer(download_dataset_file.sync(dataset, entry.path, client=client)).payload.read()
        if hashlib.sha256(content).hexdigest() != entry.sha256:
            raise RuntimeError(f"{entry.path} does not match its checksum.")
        (folder / entry.path).parent.mkdir(parents=True, exist_ok=True)
        (folder / entry.path).write_bytes(content)


def main(name: str, files: list[Path]) -> None:
    server, token = os.environ.get("CORPUSMILL_SERVER", "http://localhost:8080"), os.environ.get("CORPUSMILL_TOKEN")
    with Client(server, headers={"Authorization": f"Bearer {token}"} if token else {}) as client:
        upload(client, f"{name}-raw", files)
        # A key stands for one job on one version of the corpus, so it has the corpus's fingerprint.
        corpus = answer(get_corpus.sync(f"{name}-raw", client=client))
        output = f"{name}-{corpus.fingerprint[:12]}"
        spec = JobSpec(
            corpus=corpus.name,
            corpus_fingerprint=corpus.fingerprint,
            output=output,
            clean=CleanSpec(),
            train=TrainSpec(),
            pack=PackSpec(),
        )
        job = run(client, spec, key=output)
        download(client, output, Path(name))
    print(f"Job {job.id} made {name}/.")


if __name__ == "__main__":
    main(sys.argv[1], [Path(file) for file in sys.argv[2:]])
