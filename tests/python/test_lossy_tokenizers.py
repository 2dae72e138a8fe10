"""`evaluate` and `pack` count the documents of which a real tokenizer loses text."""

import json

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

TEXTS = ["Plain  Text.", "a\x04b", "Herr Müller", "A snowman: \U000f0000 ⛄"]


def stored(service, name, hub):
    service.call("POST", "/v1/tokenizers", {"name": name, "hub": hub})
    return Tokenizer.from_buffer(service.open("GET", f"/v1/tokenizers/{name}/files/tokenizer.json").read())


def gpt2_with_a_name(service):
    tokenizer = stored(service, "gpt2", "openai-community/gpt2")
    tokenizer.add_tokens(["Müller", "Plain"])
    return tokenizer


def without_an_unknown_token(_):
    characters = set("".join(TEXTS)) - {"ü"}
    tokenizer = Tokenizer(models.BPE({c: id for id, c in enumerate(sorted(characters))}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    return tokenizer


@pytest.mark.parametrize(
    ("name", "make", "lossy", "cause"),
    [
        ("whole", lambda service: stored(service, "gpt2", "openai-community/gpt2"), 0, ""),
        ("bytes", lambda service: stored(service, "smol", "HuggingFaceTB/SmolLM2-135M"), 1, "0x04"),
        ("added", gpt2_with_a_name, 1, "`Müller`"),
        ("unknown", lambda service: stored(service, "bert", "google-bert/bert-base-uncased"), 1, "no token"),
        ("dropped", without_an_unknown_token, 1, "no token"),
    ],
)
def test_the_loss_is_counted_and_the_ids_stay(service, name, make, lossy, cause):
    name, tokenizer = f"lossy-{name}", make(service)
    tokenizer.add_special_tokens(["<end>"])
    service.open("PUT", f"/v1/tokenizers/{name}?eos_token=%3Cend%3E", tokenizer.to_str().encode())
    service.open("PUT", f"/v1/corpora/{name}/files/a", "\n".join(json.dumps({"text": t}) for t in TEXTS).encode())
    job = service.run(corpus=name, tokenizer=name, evaluate={}, pack={"validation_fraction": 0, "trainer": "trl"})
    row = job["result"]["evaluate"]["metrics"][0]
    assert row["lossy_documents"] == job["result"]["pack"]["lossy_documents"] == lossy
    assert row["tokens"] == sum(len(tokenizer.encode(text, add_special_tokens=False)) for text in TEXTS)
    assert [f"in {lossy} of 4" in warning and cause in warning for warning in job["warnings"][:1]] == [True] * lossy
