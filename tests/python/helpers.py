import gzip
import json
import tarfile
import time
from importlib.util import find_spec
from pathlib import Path

import zstandard
from conftest import optional
from service import Refused

JOB = {"clean": {}, "train": {"vocab_size": 500}, "pack": {"sequence_length": 256}}


def download(service, resource, folder):
    with service.open("GET", f"/v1/{resource}/archive") as response, tarfile.open(fileobj=response, mode="r|") as tar:
        tar.extractall(folder, filter="data")
    return str(folder)


def mistral_file(name):
    """The mistral-common package ships real tokenizers."""
    return Path(find_spec("mistral_common").origin).parent / "data" / name


def batches(texts, characters=2_000_000):
    batch, size = [], 0
    for text in texts:
        batch.append(text)
        size += len(text)
        if size >= characters:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def encode(service, tokenizer, texts, **options):
    """The ids of each text."""
    for batch in batches(texts):
        yield from service.call("POST", f"/v1/tokenizers/{tokenizer}/encode", {"texts": batch, **options})["ids"]


def assert_same_ids(service, name, theirs, texts, **options):
    """`theirs` encodes a list of texts."""
    for batch in batches(texts):
        for text, ours, expected in zip(batch, encode(service, name, batch, **options), theirs(batch), strict=True):
            if ours != expected:
                raise AssertionError(f"{name} differs on {text[:200]!r}")


def status(service, method, path, body=None):
    try:
        return service.open(method, path, body).status
    except Refused as refusal:
        return refusal.status


def eventually(probe):
    deadline = time.monotonic() + 120
    while not probe():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def read(relative):
    """The records of a JSONL file under TEST_DATA."""
    path = optional("TEST_DATA", relative)
    with {".zst": zstandard.open, ".gz": gzip.open}.get(path.suffix, open)(path, "rb") as file:
        return [json.loads(line) for line in file.read().splitlines()]
