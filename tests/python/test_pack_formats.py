"""Each of `pack`'s formats, opened by the line of code on its card."""

import json
import os
import re
import shutil
import struct
import subprocess
from collections import Counter

import numpy as np
import pytest
from conftest import ROOT, optional
from helpers import download, encode

TEXTS = [part for path in sorted(ROOT.glob("src/pack/**/*.rs")) for part in path.read_text().split("\n\n")]
EOS = 50256


@pytest.fixture(scope="module")
def pack(service, gpt2, tmp_path_factory):
    service.open("PUT", "/v1/corpora/parts/files/a", "".join(json.dumps({"text": t}) + "\n" for t in TEXTS).encode())

    def pack(tokenizer="gpt2", **settings):
        job = service.run(corpus="parts", tokenizer=tokenizer, pack={"sequence_length": 128, **settings})
        folder = tmp_path_factory.mktemp("dataset")
        download(service, f"datasets/{job['id']}", folder)
        return folder

    return pack


@pytest.fixture(scope="module")
def documents(service, gpt2):
    return [[*ids, EOS] for ids in encode(service, "gpt2", TEXTS)]


@pytest.fixture(scope="module")
def wide(service):
    """A tokenizer whose ids pass 16 bits, and its documents."""
    service.call("POST", "/v1/tokenizers", {"name": "wide", "hub": "FacebookAI/xlm-roberta-base"})
    documents = [[*ids, 2] for ids in encode(service, "wide", TEXTS)]
    assert max(map(max, documents)) > 2**16
    return documents


def loader(folder):
    return re.search(r"```python\n(.*?)\n```", (folder / "README.md").read_text(), re.S)[1]


def load(folder, monkeypatch):
    monkeypatch.chdir(folder)
    exec(loader(folder), scope := {})
    return scope["data"]


@pytest.mark.parametrize("format", ["arrow", "parquet"])
@pytest.mark.parametrize("pad", [True, False])
def test_rows_hold_every_piece_with_its_positions_and_labels(pack, documents, format, pad, monkeypatch):
    settings = {"position_ids": True, "labels": True, "bos_token": "!", "max_file_bytes": 20_000}
    folder = pack(format=format, pad=pad, **settings)
    files = [*folder.glob("*.parquet"), *folder.glob("*/*.arrow")]
    assert len(files) > 4 and max(file.stat().st_size for file in files) <= 20_000
    dataset, found = load(folder, monkeypatch), Counter()
    assert list(dataset) == ["train", "validation"]
    for row in [*dataset["train"], *dataset["validation"]]:
        *pieces, padding = (part.tolist() for part in np.split(row["input_ids"], np.cumsum(row["seq_lengths"])))
        found.update(map(tuple, pieces))
        assert padding == [EOS] * (128 - sum(row["seq_lengths"]) if pad else 0)
        assert ("attention_mask" in row) == pad
        assert row["position_ids"] == [position for part in (*pieces, padding) for position in range(len(part))]
        assert row["labels"] == [label for piece in pieces for label in (-100, *piece[1:])] + [-100] * len(padding)
    begun = [[0, *ids] for ids in documents]
    assert found == Counter(tuple(ids[start : start + 128]) for ids in begun for start in range(0, len(ids), 128))


def test_parquet_opens_with_an_empty_split(pack, monkeypatch):
    assert list(load(pack(format="parquet", validation_fraction=1e-9), monkeypatch)) == ["train"]


def test_bin_is_the_documents_in_order(pack, documents, wide, monkeypatch):
    for tokenizer, expected, dtype in (("gpt2", documents, "uint16"), ("wide", wide, "uint32")):
        ids = load(pack(tokenizer, format="bin", validation_fraction=0), monkeypatch)
        assert ids.dtype == dtype and ids.tolist() == sum(expected, [])

    folder = pack(format="bin", max_file_bytes=4096)
    splits = [sorted(folder.glob(f"{split}*.bin")) for split in ("train", "val")]
    assert len(splits[0]) > 4 and splits[1]
    ids = np.concatenate([np.fromfile(file, "<u2") for files in splits for file in files])
    assert sorted(part.tolist() for part in np.split(ids, np.flatnonzero(ids == EOS)[:-1] + 1)) == sorted(documents)


def test_a_new_dataset_in_an_old_folder_is_not_read_from_the_cache(pack, tmp_path, monkeypatch):
    for length in (32, 64):
        shutil.copytree(pack(format="parquet", sequence_length=length), tmp_path / str(length) / "run1")
        assert len(load(tmp_path / str(length) / "run1", monkeypatch)["train"][0]["input_ids"]) == length


def test_megatrons_index_leads_to_each_document(pack, documents, wide):
    for tokenizer, expected, code, dtype in (("gpt2", documents, 8, "<u2"), ("wide", wide, 4, "<i4")):
        folder, count = pack(tokenizer, format="megatron", validation_fraction=0), len(expected)
        index, data = (folder / "train.idx").read_bytes(), (folder / "train.bin").read_bytes()
        assert struct.unpack_from("<9sQBQQ", index) == (b"MMIDIDX\0\0", 1, code, count, count + 1)
        lengths, numbers = np.frombuffer(index, "<i4", count, 34), np.frombuffer(index, "<i8", offset=34 + 4 * count)
        assert [np.frombuffer(data, dtype, length, at).tolist() for length, at in zip(lengths, numbers)] == expected
        assert numbers[count:].tolist() == list(range(count + 1))


def test_megatron_core_reads_each_document(pack, documents, wide):
    optional("TEST_TRAINER_PYTHON")
    for tokenizer, expected in (("gpt2", documents), ("wide", wide)):
        folder = pack(tokenizer, format="megatron", validation_fraction=0)
        script = f"{loader(folder)}; print([data[index].tolist() for index in range(len(data))])"
        printed = subprocess.check_output([os.environ["TEST_TRAINER_PYTHON"], "-c", script], cwd=folder, text=True)
        assert json.loads(printed.splitlines()[-1]) == expected


@pytest.mark.parametrize("format", ["arrow", "parquet", "megatron", "bin"])
def test_sequences_give_every_token_across_files(service, pack, documents, format):
    folder = pack(format=format, validation_fraction=0, max_file_bytes=8192)
    name, cursor, found = json.loads((folder / "lineage.json").read_text())["job"], "", Counter()
    while cursor is not None:
        page = service.call("GET", f"/v1/datasets/{name}/sequences?limit=37&cursor={cursor}")
        found.update(id for row in page["items"] for id in row["input_ids"][: sum(row["seq_lengths"])])
        cursor = page["next_cursor"]
    assert found == Counter(sum(documents, []))
