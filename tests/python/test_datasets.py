"""The quick start, and what `datasets` and `transformers` make of its output."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from datasets import load_from_disk
from helpers import assert_same_ids, download, encode
from openapi_spec_validator import validate
from service import serve
from transformers import AutoTokenizer


def shell(script, service, folder):
    script = script.replace("localhost:8080", service.url.removeprefix("http://"))
    return subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], cwd=folder, check=True, stdout=subprocess.PIPE
    ).stdout


def assert_holds_every_token_once(dataset, encoded, eos, pad, length=2048):
    """Pieces are compared whole, so a document that fits a row and was cut would fail too."""
    expected, found = Counter(), Counter()
    for ids in encoded:
        ids = np.array([*ids, eos], "u4")
        expected.update(ids[start : start + length].tobytes() for start in range(0, len(ids), length))
    for split in dataset.values():
        for row in split.with_format("numpy"):
            *pieces, padding = np.split(row["input_ids"].astype("u4"), np.cumsum(row["seq_lengths"]))
            found.update(piece.tobytes() for piece in pieces)
            assert len(row["input_ids"]) == length and (padding == pad).all()
            assert (row["attention_mask"] == (np.arange(length) < length - len(padding))).all()
    assert not found - expected and not expected - found


def test_the_quick_start(service, corpus, tmp_path):
    web, run = f"{corpus.name}-web", f"{corpus.name}-run"
    spec = json.dumps({"corpus": web, "output": run, "clean": {}, "train": {}, "pack": {}})
    shell(f"curl -fsS -T '{corpus.file}' localhost:8080/v1/corpora/{web}/files/", service, tmp_path)
    job = json.loads(shell(f"curl -fsS 'localhost:8080/v1/jobs?wait=600' -d '{spec}'", service, tmp_path))
    metrics = json.loads(shell(f"curl -fsS localhost:8080/v1/tokenizers/{run}/metrics", service, tmp_path))
    shell(f"mkdir run1 && curl -fsS localhost:8080/v1/datasets/{run}/archive | tar x -C run1", service, tmp_path)
    assert job["state"] == "succeeded"
    assert metrics["items"] == [job["result"]["train"]["metrics"]]

    dataset = load_from_disk(str(tmp_path / "run1"))
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "run1/tokenizer")
    assert dataset.num_rows == {name: split["sequences"] for name, split in job["result"]["pack"]["splits"].items()}
    with service.open("GET", f"/v1/corpora/{run}/export") as lines:
        texts = [json.loads(line)["text"] for line in lines]
    assert len(texts) == job["result"]["clean"]["documents_out"]
    assert_same_ids(service, run, lambda texts: tokenizer(texts, split_special_tokens=True).input_ids, texts)
    assert_same_ids(
        service, run, lambda texts: tokenizer(texts).input_ids, ["a<|endoftext|><|pad|>"], allow_special=True
    )
    assert_holds_every_token_once(dataset, encode(service, run, texts), tokenizer.eos_token_id, tokenizer.pad_token_id)


def test_packing_with_gpt2(service, corpus, gpt2, tmp_path):
    name = f"{corpus.name}-packed"
    result = service.run(corpus=corpus.name, tokenizer="gpt2", output=name, pack={"validation_fraction": 0})["result"][
        "pack"
    ]
    dataset = load_from_disk(download(service, f"datasets/{name}", tmp_path))
    assert list(dataset) == ["train"]
    encoded = [np.array(ids, "u4") for ids in encode(service, "gpt2", corpus.texts)]
    assert_holds_every_token_once(dataset, encoded, 50256, 50256)
    ends = np.cumsum([len(ids) + 1 for ids in encoded])
    assert result["concatenation"]["cuts"] == len(np.setdiff1d(np.arange(2048, ends[-1], 2048), ends))
    if corpus.name == "mix":
        figures = [result["tokens"], result["sequences"], result["cuts"], *result["concatenation"].values()]
        # Debian's point releases move the corpus slightly.
        assert figures == pytest.approx([124_096_544, 60_598, 35_560, 60_595, 60_567], rel=0.01)
        assert result["sequences"] - result["concatenation"]["sequences"] < 10


def test_thread_counts_give_the_same_bytes(corpus, tmp_path):
    def fingerprints(threads):
        with serve(Path(os.environ["TEST_BINARY"]), tmp_path / threads, "--threads", threads) as service:
            service.upload("web", corpus.file)
            service.run(corpus="web", output="out", clean={}, train={}, pack={})
            return [
                service.call("GET", f"/v1/{kind}/out")["fingerprint"] for kind in ("corpora", "tokenizers", "datasets")
            ]

    assert fingerprints("1") == fingerprints("2")


def test_an_empty_split_opens_and_other_content_has_another_fingerprint(service, gpt2, tmp_path):
    def pack(text):
        service.open("PUT", f"/v1/corpora/{text}/files/a", json.dumps({"text": text}).encode())
        job = service.run(corpus=text, tokenizer="gpt2", output=text, pack={"validation_fraction": 1e-9})
        assert "empty" in job["warnings"][0]
        return load_from_disk(download(service, f"datasets/{text}", tmp_path / text))

    first, second = pack("first"), pack("second")
    assert first.num_rows == {"train": 1, "validation": 0}
    assert first["train"].features == first["validation"].features
    assert first["train"]._fingerprint != second["train"]._fingerprint


def test_the_readme_walk_through_works_as_pasted(tmp_path):
    section = (ROOT / "README.md").read_text().split("## Walk-through")[1].split("\n## ")[0]
    subprocess.run(["git", "clone", "--quiet", ROOT, tmp_path / "clone"], check=True)
    with serve(Path(os.environ["TEST_BINARY"]), tmp_path / "data") as service:
        output = shell("".join(re.findall(r"```sh\n(.*?)```", section, re.S)), service, tmp_path / "clone")
    assert b'"state":"succeeded"' in output and b"urn:corpusmill:problem" not in output
    (python,) = re.findall(r"```python\n(.*?)```", section, re.S)
    assert subprocess.run(
        ["python", "-c", python], cwd=tmp_path / "clone", check=True, stdout=subprocess.PIPE
    ).stdout.strip()


def test_the_openapi_document_is_valid(service):
    validate(service.call("GET", "/openapi.json"))
