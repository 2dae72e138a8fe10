"""Adapted tokenizers, transferred rows, exports and /hub, against their real readers."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest
import tiktoken
from conftest import ROOT, optional
from helpers import assert_same_ids, download, encode
from huggingface_hub import hf_hub_download, snapshot_download
from safetensors.numpy import load_file
from test_tokenizers import AWKWARD, library_ids
from tiktoken.load import load_tiktoken_bpe
from tokenizers import BertWordPieceTokenizer, ByteLevelBPETokenizer, Tokenizer

SOURCES = [part for path in sorted(ROOT.glob("src/**/*.rs")) for part in path.read_text().split("\n\n")]


@pytest.fixture(scope="module")
def rust(service):
    service.open("PUT", "/v1/corpora/rust/files/a", "".join(json.dumps({"text": t}) + "\n" for t in SOURCES).encode())
    return "rust"


def library(service, name):
    return Tokenizer.from_str(json.dumps(service.call("GET", f"/v1/tokenizers/{name}/files/tokenizer.json")))


def extend(service, corpus, hub, tokens):
    """Checks that old ids stand and that each new token can be reached, and returns the name and the NSL."""
    base = hub.split("/")[1]
    size = service.call("POST", "/v1/tokenizers", {"name": base, "hub": hub})["vocab_size"]
    name = f"{base}-{corpus}"
    job = service.run(corpus=corpus, output=name, train={"base": base, "vocab_size": size + tokens, "holdout": 0.05})
    old, new = library(service, base), library(service, name)
    assert old.get_vocab().items() <= new.get_vocab().items()
    for id in range(size, size + tokens):
        assert [token.id for token in new.model.tokenize(new.id_to_token(id))] == [id]
    return name, job["result"]["train"]["nsl"]


@pytest.mark.parametrize("hub", ["FacebookAI/roberta-base", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_real_base_is_extended_and_pruned(service, rust, hub):
    name, nsl = extend(service, rust, hub, 500)
    assert nsl < 0.95
    service.run(corpus=rust, output=f"{name}-pruned", train={"base": name, "vocab_size": 3000})
    for adapted in (name, f"{name}-pruned"):
        assert_same_ids(service, adapted, library_ids(library(service, adapted)), SOURCES[:300] + AWKWARD)
    pruned = library(service, f"{name}-pruned")
    assert pruned.get_vocab_size() == 3000
    for text in [*SOURCES[:300], "é 😀 привет 你好"]:
        assert pruned.decode(pruned.encode(text, add_special_tokens=False).ids, skip_special_tokens=False) == text


@pytest.mark.benchmark
def test_gpt2_extended_on_the_code_beside_mix(service):
    service.upload("code", optional("TEST_MIX").with_name("code.jsonl"))
    _, nsl = extend(service, "code", "openai-community/gpt2", 8000)
    print(f"NSL {nsl:.4f}")
    assert nsl <= 0.76


def test_transferred_rows_are_the_means_of_the_old_pieces(service, rust, tmp_path):
    model = snapshot_download(
        "distilbert/distilgpt2", allow_patterns=["model.safetensors", "config.json", "tokenizer*"]
    )
    service.run(corpus=rust, output="own", train={"vocab_size": 3000})
    folder, out = download(service, "tokenizers/own", tmp_path / "own"), tmp_path / "out"
    command = [os.environ["TEST_BINARY"], "transfer", "--model", model, "--tokenizer", folder, "--out", out]
    subprocess.run(command, check=True)

    old, new = (Tokenizer.from_file(f"{path}/tokenizer.json") for path in (model, out))
    before, after = (load_file(f"{path}/model.safetensors") for path in (model, out))
    rows = before.pop("transformer.wte.weight").astype(np.float64)
    for id, row in enumerate(after.pop("transformer.wte.weight")):
        token = new.id_to_token(id) if id > 1 else "<|endoftext|>"
        same = old.token_to_id(token)
        pieces = [piece.id for piece in old.model.tokenize(token)] if same is None else [same]
        np.testing.assert_array_equal(row, rows[pieces].mean(axis=0).astype(np.float32))
    assert id == 2999 and before.keys() == after.keys()
    assert all(np.array_equal(before[name], after[name]) for name in before)
    config = json.loads((out / "config.json").read_text())
    assert (config["vocab_size"], config["eos_token_id"], config["bos_token_id"]) == (3000, 0, 0)


def save(service, name, file, folder):
    (folder / file).write_bytes(service.open("GET", f"/v1/tokenizers/{name}/files/{file}").read())
    return str(folder / file)


@pytest.mark.parametrize("split", ["hub", "gpt4", "o200k"])
def test_tiktoken_gives_our_ids(service, corpus, gpt2, split, tmp_path, monkeypatch):
    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", "")
    name = "gpt2" if split == "hub" else f"{corpus.name}-tiktoken-{split}"
    if split != "hub":
        service.run(corpus=corpus.name, output=name, train={"pre_tokenizer": split, "vocab_size": 8000})
    ranks = load_tiktoken_bpe(save(service, name, "tokenizer.tiktoken", tmp_path))
    encoding = tiktoken.Encoding(
        name, mergeable_ranks=ranks, **service.call("GET", f"/v1/tokenizers/{name}/files/tiktoken.json")
    )
    assert_same_ids(service, name, encoding.encode_ordinary_batch, corpus.texts + AWKWARD[:3])
    assert encoding.encode(AWKWARD[2], allowed_special="all") == next(
        encode(service, name, [AWKWARD[2]], allow_special=True)
    )


def test_the_classic_files_give_our_ids(service, rust, tmp_path):
    service.run(corpus=rust, output="two-files", train={"pre_tokenizer": "gpt2", "vocab_size": 2000})
    bpe = ByteLevelBPETokenizer(*(save(service, "two-files", file, tmp_path) for file in ("vocab.json", "merges.txt")))
    assert_same_ids(service, "two-files", lambda texts: [each.ids for each in bpe.encode_batch(texts)], SOURCES[:500])

    bert = {"algorithm": "wordpiece", "pre_tokenizer": "bert", "normalizer": "uncased", "vocab_size": 2000}
    service.run(corpus=rust, output="one-file", train=bert)
    reader = BertWordPieceTokenizer(save(service, "one-file", "vocab.txt", tmp_path))
    options = {"allow_special": True, "add_special_tokens": True}
    assert_same_ids(
        service,
        "one-file",
        lambda texts: [each.ids for each in reader.encode_batch(texts)],
        SOURCES[:500],
        **options,
    )


def test_offsets_and_tokens_are_the_librarys(service, gpt2):
    theirs = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json")).encode_batch(AWKWARD)
    request = {"texts": AWKWARD, "tokens": True, "offsets": True, "allow_special": True}
    ours = service.call("POST", "/v1/tokenizers/gpt2/encode", request)
    assert ours["tokens"] == [each.tokens for each in theirs]
    assert ours["offsets"] == [[list(span) for span in each.offsets] for each in theirs]


def test_auto_tokenizer_loads_from_the_service(service, rust, tmp_path):
    service.run(corpus=rust, output="run1", train={"vocab_size": 1000})
    script = "from transformers import AutoTokenizer as A; t = A.from_pretrained('run1'); print(t('fn main()').input_ids, t.pad_token)"
    environment = {**os.environ, "HF_ENDPOINT": f"{service.url}/hub", "HF_HOME": str(tmp_path), "no_proxy": "127.0.0.1"}
    printed = subprocess.run(
        [sys.executable, "-c", script], env=environment, stdout=subprocess.PIPE, text=True, check=True
    )
    assert printed.stdout == f"{next(encode(service, 'run1', ['fn main()']))} <|pad|>\n"
