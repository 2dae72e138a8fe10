"""Blends, counted from the files that they write."""

import collections
import itertools
import json
import random
import re
import struct

import datasets
import numpy
import pytest
from conftest import ROOT
from helpers import download, mistral_file
from service import Refused
from tokenizers import Tokenizer

SENTINELS = ["<fim_prefix>", "<fim_middle>", "<fim_suffix>"]
FORMATS = ["arrow", "parquet", "megatron", "bin"]
LENGTH = 256
MIX = [
    {"corpus": "web", "weight": 0.6, "where": "score >= 3"},
    {"corpus": "code", "weight": 0.25, "fim": {"rate": 0.5}},
    {"corpus": "maths", "weight": 0.15, "max_epochs": 4},
]


@pytest.fixture(scope="module")
def records(service, tmp_path_factory):
    """Each text names its corpus and number. Those of `maths` are also in `web`, with a score of 0."""
    folder, rng = tmp_path_factory.mktemp("blend"), random.Random(0)
    words = (ROOT / "LICENSE").read_text().split() + ["é", "你好", "🙂", "\n"] * 20

    def record(corpus, number):
        text = f"{corpus}-{number} " + " ".join(rng.choices(words, k=rng.randint(3, 70)))
        return {"id": f"{corpus}-{number}", "text": text, "score": number % 5, "lang": rng.choice("aaaaaaabbc")}

    made = {
        name: [record(name, n) for n in range(count)] for name, count in (("web", 9000), ("code", 1500), ("maths", 250))
    }
    made["web"] += [{**one, "score": 0} for one in made["maths"]]
    for name, own in made.items():
        (folder / "a.jsonl").write_text("".join(json.dumps(one) + "\n" for one in own))
        service.upload(name, folder / "a.jsonl")
    special_tokens = ["<|endoftext|>", "<|pad|>", *SENTINELS]
    service.run(corpus="code", output="t", train={"vocab_size": 900, "special_tokens": special_tokens})
    return {one["text"]: one for own in made.values() for one in own}


def pack(service, corpus=None, tokenizer="t", **settings):
    return service.run(corpus=corpus, tokenizer=tokenizer, pack={"sequence_length": LENGTH, **settings})


def read_rows(folder, form, split):
    """Each row as a list of its pieces. For `bin`, a piece is a whole document, in the row where it begins."""
    if form in ("arrow", "parquet"):
        files = [str(file) for file in sorted(folder.glob(f"{split}-*.parquet"))]
        rows = datasets.load_from_disk(folder)[split] if form == "arrow" else datasets.Dataset.from_parquet(files)
        return [
            [
                row["input_ids"][end - length : end]
                for length, end in zip(row["seq_lengths"], itertools.accumulate(row["seq_lengths"]), strict=True)
            ]
            for row in rows
        ]
    ids = numpy.fromfile(folder / f"{'val' if (form, split) == ('bin', 'validation') else split}.bin", numpy.uint16)
    if form == "megatron":
        index = (folder / f"{split}.idx").read_bytes()
        ends = numpy.frombuffer(index, numpy.int32, struct.unpack_from("<Q", index, 18)[0], 34).cumsum()
        return [[piece.tolist()] for piece in numpy.split(ids, ends[:-1])]
    ends = numpy.flatnonzero(ids == 0) + 1
    located = zip([0, *ends[:-1]], numpy.split(ids, ends[:-1]), strict=True)
    return [[piece.tolist() for _, piece in row] for _, row in itertools.groupby(located, lambda one: one[0] // LENGTH)]


def undo_fim(tokenizer, ids):
    """The text of a piece without its EOS, and the order of its sentinels."""
    prefix, middle, suffix = (tokenizer.token_to_id(token) for token in SENTINELS)
    cuts = [at for at, token in enumerate(ids) if token in (prefix, middle, suffix)]
    if not cuts:
        return tokenizer.decode(ids[:-1]), ""
    parts = {
        ids[start]: tokenizer.decode(ids[start + 1 : end]) for start, end in zip(cuts, [*cuts[1:], -1], strict=True)
    }
    order = "".join({prefix: "P", middle: "M", suffix: "S"}[ids[at]] for at in cuts)
    return parts[prefix] + parts[middle] + parts[suffix], order + ("" if parts[prefix] else "-")


def fetch(service, job, folder):
    download(service, f"datasets/{job['result']['pack']['dataset']}", folder)
    return Tokenizer.from_file(str(folder / "tokenizer/tokenizer.json"))


@pytest.mark.parametrize("form", FORMATS)
def test_the_files_have_the_shares_that_were_asked_for(service, records, form, tmp_path):
    job = pack(service, mix=MIX, tokens=240_000, format=form)
    tokenizer = fetch(service, job, tmp_path)
    rows = [
        [(undo_fim(tokenizer, piece)[0], len(piece)) for piece in row] for row in read_rows(tmp_path, form, "train")
    ]

    def tokens_by_source(rows):
        tokens = collections.Counter()
        for text, length in itertools.chain(*rows):
            tokens[records[text]["id"].split("-")[0]] += length
        return tokens

    tokens, weights = tokens_by_source(rows), {entry["corpus"]: entry["weight"] for entry in MIX}
    assert 240_000 - 100 <= tokens.total() <= 240_000
    assert {name: count / tokens.total() for name, count in tokens.items()} == pytest.approx(weights, abs=0.001)
    for part in range(20):
        own = tokens_by_source(rows[part * len(rows) // 20 : (part + 1) * len(rows) // 20])
        assert {name: count / own.total() for name, count in own.items()} == pytest.approx(weights, abs=0.03)

    copies = collections.Counter(text for text, _ in itertools.chain(*rows))
    counts = collections.defaultdict(set)
    for text, count in copies.items():
        counts[text.split("-")[0]].add(count)
        assert not text.startswith("web") or records[text]["score"] >= 3
    assert counts == {"web": {1}, "code": {1}, "maths": {2, 3}}

    sources = job["result"]["pack"]["sources"]
    assert {source["name"]: source["tokens"] for source in sources} == tokens
    assert json.loads((tmp_path / "manifest.json").read_text())["sources"] == sources
    assert f"| maths | {sources[2]['documents']} | {tokens['maths']} |" in (tmp_path / "README.md").read_text()

    def held_out(folder):
        return sorted(tokenizer.decode(piece[:-1]) for row in read_rows(folder, form, "validation") for piece in row)

    by_source = {source["name"]: held_out(tmp_path / source["validation"]["folder"]) for source in sources}
    assert all(text.startswith(name) for name, texts in by_source.items() for text in texts)
    assert held_out(tmp_path) == sorted(set().union(*by_source.values()))
    assert not copies.keys() & held_out(tmp_path)
    assert len(by_source["maths"]) + sources[2]["distinct_documents"] == 250

    listed = service.call("GET", f"/v1/datasets/{job['id']}/sequences?position=700&limit=5")["items"]
    assert [row["position"] for row in listed] == list(range(700, 705))
    for row in listed:
        for source, document, text in zip(row["sources"], row["document_ids"], row["texts"], strict=True):
            original = next(whole for whole, one in records.items() if one["id"] == document)
            assert document.startswith(source)
            assert all(part.strip("�") in original for part in re.split(r"<\|endoftext\|>|<fim_\w+>", text))


@pytest.mark.parametrize("layout, spm", [("megatron", "PSM-"), ("dolma", "SPM")])
def test_undoing_fim_gives_back_every_document(service, records, layout, spm, tmp_path):
    job = pack(service, "code", fim={"rate": 0.8, "spm_rate": 0.25, "spm_layout": layout}, validation_fraction=0)
    tokenizer = fetch(service, job, tmp_path)
    texts, orders = zip(
        *(undo_fim(tokenizer, piece) for row in read_rows(tmp_path, "arrow", "train") for piece in row), strict=True
    )
    assert sorted(texts) == sorted(text for text in records if text.startswith("code"))
    assert [orders.count(order) / 1500 for order in ("", "PSM", spm)] == pytest.approx([0.2, 0.6, 0.2], abs=0.04)


@pytest.mark.parametrize("split_long", [False, True])
def test_a_long_file_is_left_plain_or_becomes_examples_that_each_fit_a_row(service, records, split_long, tmp_path):
    file = ROOT / "src/pack/plan/layout.rs"
    service.upload(f"long-{split_long}", file)
    job = pack(service, f"long-{split_long}", fim={"rate": 1, "split_long": split_long}, validation_fraction=0)
    tokenizer = fetch(service, job, tmp_path)
    pieces = [undo_fim(tokenizer, piece) for row in read_rows(tmp_path, "arrow", "train") for piece in row]
    assert job["result"]["pack"]["documents"] == 1 < len(pieces)
    assert all(bool(order) == split_long for _, order in pieces)
    assert any("`fim.split_long`" in warning for warning in job["warnings"]) != split_long
    if split_long:
        assert "".join(sorted((text for text, _ in pieces), key=file.read_text().index)) == file.read_text()


def test_a_tokenizer_that_marks_the_start_of_a_text_adds_no_space_before_the_middle(service, records, tmp_path):
    service.open(
        "PUT", "/v1/tokenizers/mistral", mistral_file("mistral_instruct_tokenizer_240323.model.v3").read_bytes()
    )
    named = {f"{part}_token": f"[control_{n}]" for n, part in enumerate(("prefix", "middle", "suffix"), 20)}
    job = pack(
        service, "maths", "mistral", fim={"rate": 1, "spm_rate": 1, **named}, validation_fraction=0, format="megatron"
    )
    tokenizer = fetch(service, job, tmp_path)
    middle = tokenizer.token_to_id(named["middle_token"])
    starts = [
        tokenizer.decode(piece[piece.index(middle) + 1 : -1]) for (piece,) in read_rows(tmp_path, "megatron", "train")
    ]
    assert all(any(text.startswith(start) for text in records) for start in starts) and len(starts) == 250


def test_a_source_that_falls_short_is_named_with_the_budget_that_fits(service, records):
    with pytest.raises(RuntimeError, match=r"`code` is \d+ tokens short") as failure:
        pack(service, mix=MIX, tokens=10**7)
    budget = int(re.search(r"largest budget that fits is (\d+)", str(failure.value))[1])
    largest = pack(service, mix=MIX, dry_run=True)["result"]["pack"]
    assert largest["dataset"] is None and budget - 100 <= largest["splits"]["train"]["tokens"] <= budget
    assert any(
        source["epochs"] == entry.get("max_epochs", 1) for source, entry in zip(largest["sources"], MIX, strict=True)
    )
    assert pack(service, mix=MIX, tokens=budget, dry_run=True)["state"] == "succeeded"
    with pytest.raises(RuntimeError, match="tokens short"):
        pack(service, mix=MIX, tokens=budget + 10, dry_run=True)
    with pytest.raises(Refused, match="add_special_tokens"):
        pack(service, "code", fim={"prefix_token": "<PRE>"})


def test_balance_sets_the_weights_of_a_fields_values(service, records):
    def shares(**settings):
        result = pack(service, "code", by="lang", validation_fraction=0, dry_run=True, **settings)["result"]["pack"]
        return {source["name"]: source["tokens"] for source in result["sources"]}

    sizes = shares()
    texts = {
        lang: [text for text, one in records.items() if one["lang"] == lang and text.startswith("code")]
        for lang in "abc"
    }
    assert sizes == {
        lang: sum(len(ids) + 1 for ids in service.call("POST", "/v1/tokenizers/t/encode", {"texts": own})["ids"])
        for lang, own in texts.items()
    }
    roots = {lang: size ** (1 / 3) for lang, size in sizes.items()}
    expected = {lang: 30_000 * root / sum(roots.values()) for lang, root in roots.items()}
    assert shares(balance={"temperature": 3}, tokens=30_000) == pytest.approx(expected, abs=10)
    equal = (100_000 - 2 * sizes["c"]) / 2
    assert shares(balance="unimax", tokens=100_000, max_epochs=2) == pytest.approx(
        {"a": equal, "b": equal, "c": 2 * sizes["c"]}, abs=10
    )


def test_repeat_upsamples_single_documents(service, records, tmp_path):
    job = pack(service, "maths", repeat="score / 2", format="megatron")
    tokenizer = fetch(service, job, tmp_path)
    train, validation = (
        [tokenizer.decode(piece[:-1]) for (piece,) in read_rows(tmp_path, "megatron", split)]
        for split in ("train", "validation")
    )
    counts = collections.defaultdict(set)
    for text, one in records.items():
        if text.startswith("maths") and text not in validation:
            counts[one["score"]].add(train.count(text))
    assert {score: counts[score] - {0} for score in (0, 2, 3, 4)} == {0: set(), 2: {1}, 3: {1, 2}, 4: {2}}
    assert counts[1] == {0, 1} and len(set(validation)) == len(validation) > 0
