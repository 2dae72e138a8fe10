"""SuperBPE and parity-aware BPE against Hugging Face's libraries, and the example that compares tokenizers."""

import json
import os
import subprocess

import pytest
from conftest import ROOT, optional
from helpers import assert_same_ids, download, read
from methods import oracle, upload
from test_tokenizers import AWKWARD, library_ids
from tokenizers import Tokenizer
from transformers import AutoTokenizer

LANGUAGES = {"eng": "eng_Latn", "fin": "fin_Latn", "hin": "hin_Deva", "rus": "rus_Cyrl", "tha": "tha_Thai"}


@pytest.fixture(scope="module")
def corpora(service):
    """Mostly English pages, and the odd articles of the Declaration. The even ones are held out."""
    pages = read("web-hplt2-multilingual/sample.jsonl.zst")
    training = [
        {"lang": language, "text": page["text"]}
        for language, label in LANGUAGES.items()
        for page in [page for page in pages if page["lang"] == label][: 200 if language == "eng" else 30]
    ]
    articles = [one for one in read("udhr-parallel/udhr-articles.jsonl") if one["lang"] in LANGUAGES]
    parallel = [one for one in articles if one["article"] % 2]
    upload(service, "web", training)
    upload(service, "parallel", parallel)
    upload(service, "held-out", [one for one in articles if one["article"] % 2 == 0])
    return training, parallel


def train(service, name, size, **settings):
    service.run(corpus="web", output=name, train={"vocab_size": size, "holdout": 0, **settings})
    return service.call("GET", f"/v1/tokenizers/{name}/files/tokenizer.json")


def assert_the_libraries_agree(service, name, texts, folder):
    texts = texts + AWKWARD
    library = Tokenizer.from_file(download(service, f"tokenizers/{name}", folder) + "/tokenizer.json")
    assert_same_ids(service, name, library_ids(library), texts)
    wrapped = AutoTokenizer.from_pretrained(folder)
    assert_same_ids(service, name, lambda batch: wrapped(batch).input_ids, texts, allow_special=True)
    assert [wrapped.decode(ids) for ids in wrapped(texts).input_ids] == texts


@pytest.mark.parametrize(
    ("size", "ours", "theirs"),
    [
        (2000, {}, {}),
        (2001, {"global_merges": 400}, {"global_merges": 400}),
        (2002, {"window": {"size": 20, "alpha": 1.2}}, {"variant": "window", "window_size": 20, "alpha": 1.2}),
        # The languages run out of pairs, one after another.
        (60_000, {}, {}),
    ],
)
def test_parity_gives_the_merges_of_the_librarys_trainer(service, corpora, tmp_path, size, ours, theirs):
    file = train(service, f"parity-{size}", size, parity={"group_by": "lang", "dev_corpus": "parallel", **ours})
    assert file["model"]["merges"] == oracle(file, *corpora, **theirs)()
    assert_the_libraries_agree(service, f"parity-{size}", [one["text"] for one in corpora[1]], tmp_path)


def test_parity_at_least_halves_the_gini_on_held_out_articles(service, corpora):
    train(service, "plain", 3000, pre_tokenizer="o200k")
    train(service, "fair", 3000, pre_tokenizer="o200k", parity={"group_by": "lang", "dev_corpus": "parallel"})
    job = service.run(corpus="held-out", tokenizer="plain", evaluate={"tokenizers": ["fair"], "group_by": "lang"})
    rows = job["result"]["evaluate"]["metrics"]
    plain, fair = (row["gini"] for row in rows if row["group"] is None)
    costs = [row["tokens"] for row in rows if row["group"] and row["tokenizer"] == "plain"]
    assert plain == pytest.approx(sum(abs(a - b) for a in costs for b in costs) / (2 * len(costs) * sum(costs)))
    assert fair < plain / 2


@pytest.mark.parametrize("split", ["gpt4", "gpt2"])
def test_superbpe_gives_the_libraries_ids_and_begins_as_plain_bpe(service, corpora, tmp_path, split):
    plain = train(service, f"words-{split}", 2000, pre_tokenizer=split)
    file = train(service, f"super-{split}", 3000, pre_tokenizer=split, superword={"from_size": 2000})
    assert file["model"]["merges"][: len(plain["model"]["merges"])] == plain["model"]["merges"]
    assert "ĠofĠthe" in file["model"]["vocab"]
    assert_the_libraries_agree(service, f"super-{split}", [one["text"] for one in sum(corpora, [])], tmp_path)


def test_gpt2s_glitch_tokens_and_its_uneven_numbers_are_found(service, corpora, gpt2):
    service.call("POST", "/v1/tokenizers", {"name": "bert", "hub": "google-bert/bert-base-uncased"})
    evaluate = {"tokenizers": ["bert"], "list_unused": 2000}
    result = service.run(corpus="web", tokenizer="gpt2", evaluate=evaluate)["result"]["evaluate"]
    of_gpt2, of_bert = ({one["token"] for one in found["unreachable"]["tokens"]} for found in result["untrained"])
    # These are the thirteen bytes that UTF-8 never has.
    assert set("ÀÁõö÷øùúûüýþÿ") <= of_gpt2 and len(of_gpt2) < 20
    assert "[unused5]" in of_bert and "##ing" not in of_bert
    assert result["metrics"][0]["digit_consistency"] < 0.9


def test_the_example_trains_a_model_with_each_tokenizer(service, corpora, tmp_path):
    train(service, "small", 300)
    train(service, "large", 1000)
    toy = "--width 16 --layers 1 --context 32 --batch 8 --flops 2e9 --seeds 2 --validation 0.05".split()
    toy += ["--learning-rate", "0.03"]
    command = [optional("TEST_TRAINER_PYTHON"), ROOT / "examples/compare_tokenizers.py", "web", "small", "large", *toy]
    subprocess.run(command, cwd=tmp_path, env={**os.environ, "CORPUSMILL_SERVER": service.url}, check=True)
    small, large = json.loads((tmp_path / "comparison.json").read_text())
    assert small["validation_bytes"] == large["validation_bytes"] and small["steps"] > large["steps"] > 5
    for one in (small, large):
        assert len(set(one["bits_per_byte"])) == 2 and 2 < max(one["bits_per_byte"]) < one["uniform_bits_per_byte"]
    assert (tmp_path / "comparison.png").read_bytes().startswith(b"\x89PNG")
