"""Our trainer and encoder against Hugging Face's Python library."""

import json
import re

import pytest
from conftest import optional
from helpers import assert_same_ids, download, encode
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoTokenizer

HUB_MODELS = [
    "openai-community/gpt2",
    "FacebookAI/roberta-base",
    "google-bert/bert-base-uncased",
    "google-t5/t5-small",
    "FacebookAI/xlm-roberta-base",
]
AWKWARD = [
    "",
    "\n\t'sequential",
    "a<|endoftext|> <s> [CLS]b</s>",
    "'ſ a\u088fb",
    "e\u0301 😀\0\x04\r\n",
    " " * 5000 + "x",
]


def library_ids(tokenizer, allow_special=False):
    tokenizer.encode_special_tokens = not allow_special
    return lambda texts: [encoding.ids for encoding in tokenizer.encode_batch_fast(texts, add_special_tokens=False)]


def test_gpt2_gives_the_librarys_ids(service, corpus, gpt2):
    assert (gpt2["vocab_size"], gpt2["eos_token"], gpt2["pad_token"]) == (50257, "<|endoftext|>", "<|endoftext|>")
    library = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))
    assert_same_ids(service, "gpt2", library_ids(library), corpus.texts + AWKWARD)
    assert_same_ids(service, "gpt2", library_ids(library, True), AWKWARD, allow_special=True)


@pytest.mark.parametrize("split", ["gpt4", "gpt2", "o200k", "punct"])
def test_training_gives_the_librarys_merges_and_ids(service, corpus, split):
    name = f"{corpus.name}-{split}"
    result = service.run(corpus=corpus.name, output=name, train={"pre_tokenizer": split, "holdout": 0})["result"][
        "train"
    ]
    ours = service.call("GET", f"/v1/tokenizers/{name}/files/tokenizer.json")
    loaded = Tokenizer.from_str(json.dumps(ours))
    assert_same_ids(service, name, library_ids(loaded), corpus.texts + AWKWARD)

    texts = corpus.texts
    if result["cut_pre_tokens"]:
        # The library cuts nothing, so the two are compared on the documents in which we cut nothing either.
        texts, ours = without_overlong_pre_tokens(service, corpus, split, loaded)
    theirs = Tokenizer(models.BPE())
    theirs.pre_tokenizer = loaded.pre_tokenizer
    trainer = trainers.BpeTrainer(
        vocab_size=32768,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        special_tokens=["<|endoftext|>", "<|pad|>"],
        show_progress=False,
    )
    theirs.train_from_iterator(texts, trainer)
    model = json.loads(theirs.to_str())["model"]
    assert ours["model"]["merges"] == model["merges"]
    assert ours["model"]["vocab"] == model["vocab"]


def without_overlong_pre_tokens(service, corpus, split, tokenizer):
    def fits(text):
        pieces = tokenizer.pre_tokenizer.pre_tokenize_str(text) if re.search(r"(?<!\S)\S{500}|\s{500}", text) else []
        return all(len(piece) <= 4096 for piece, _ in pieces)

    name, texts = f"{corpus.name}-{split}-uncut", list(filter(fits, corpus.texts))
    service.open("PUT", f"/v1/corpora/{name}/files/a", "".join(json.dumps({"text": t}) + "\n" for t in texts).encode())
    job = service.run(corpus=name, output=name, train={"pre_tokenizer": split, "holdout": 0})
    assert job["result"]["train"]["cut_pre_tokens"] == 0
    return texts, service.call("GET", f"/v1/tokenizers/{name}/files/tokenizer.json")


@pytest.mark.parametrize(
    ("hub", "eos", "pad"),
    [
        ("FacebookAI/roberta-base", "</s>", "<pad>"),
        ("google-bert/bert-base-uncased", None, "[PAD]"),
        ("google-t5/t5-small", "</s>", "<pad>"),
        ("FacebookAI/xlm-roberta-base", "</s>", "<pad>"),
    ],
)
def test_other_models_load_back_with_the_same_ids(service, hub, eos, pad, tmp_path):
    name = hub.split("/")[1]
    imported = service.call("POST", "/v1/tokenizers", {"name": name, "hub": hub})
    assert (imported["eos_token"], imported["pad_token"]) == (eos, pad)
    auto = AutoTokenizer.from_pretrained(download(service, f"tokenizers/{name}", tmp_path))
    texts = [*AWKWARD, *open(__file__).read().split("\n\n")]
    plain = texts
    if imported["algorithm"] == "unigram":
        # The library finds special tokens among a Unigram model's pieces even when told not to.
        plain = [text for text in texts if not any(token in text for token in imported["special_tokens"])]
        assert auto.eos_token_id not in next(encode(service, name, [f"a{eos}b"]))
    assert_same_ids(
        service, name, lambda texts: auto(texts, add_special_tokens=False, split_special_tokens=True).input_ids, plain
    )
    assert_same_ids(
        service, name, lambda texts: auto(texts).input_ids, texts, allow_special=True, add_special_tokens=True
    )


def test_unigram_breaks_ties_as_the_library_does(service):
    service.call("POST", "/v1/tokenizers", {"name": "t5-ties", "hub": "google-t5/t5-small"})
    library = Tokenizer.from_file(hf_hub_download("google-t5/t5-small", "tokenizer.json"))
    rules = [f"a {mark * length} b" for mark in "-.=*!" for length in range(1, 100)]
    for allow_special in (False, True):
        assert_same_ids(service, "t5-ties", library_ids(library), rules, allow_special=allow_special)


@pytest.mark.benchmark
@pytest.mark.parametrize("hub", HUB_MODELS)
def test_hub_models_give_the_librarys_ids_on_small_beside_mix(service, hub):
    with optional("TEST_MIX").with_name("small.jsonl").open() as lines:
        texts = [json.loads(line)["text"] for line in lines]
    name = hub.split("/")[1]
    service.call("POST", "/v1/tokenizers", {"name": name, "hub": hub})
    library = Tokenizer.from_file(hf_hub_download(hub, "tokenizer.json"))
    assert_same_ids(service, name, library_ids(library, True), texts, allow_special=True)
