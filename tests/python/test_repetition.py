"""Repeated passages and paraphrases in real text, against references."""

import json
import re
import shutil
from pathlib import Path

import pytest
from classifiers import jsonl
from conftest import optional
from extraction import read_pages
from helpers import read
from huggingface_hub import hf_hub_download
from semantic import MINILM, all_pairs, removals, static_model

MIN_BYTES = 200
# `transformers` gives these for the two texts about a guitar.
COSINE = 0.97901
FIRST_TOKEN_COSINE = 0.99532


def windows(text):
    data = text.encode()
    return ((data[at : at + MIN_BYTES], at) for at in range(len(data) - MIN_BYTES + 1))


def repeated_runs(texts):
    """For each text, the stretches that are covered by windows which have occurred before."""
    firsts = {}
    for number, text in enumerate(texts):
        runs = []
        for window, at in windows(text):
            first = firsts.setdefault(hash(window), (number, at))
            if first[0] < number or first[1] + MIN_BYTES <= at:
                if not runs or runs[-1][1] < at:
                    runs.append([at, at])
                runs[-1][1] = at + MIN_BYTES
        yield runs


def test_web_pages_lose_their_repeated_passages_and_nothing_else(service):
    pages = read_pages(optional("TEST_DATA"), "html-aeb")
    # These pages keep their menus and footers, which the pages of one site share.
    markup = re.compile(r"<(script|style)\b.*?</\1>|<[^>]*>", re.S)
    texts = [re.sub(r"\s*\n\s*", "\n", markup.sub(" ", page["html"]))[-12000:] for page in pages]
    texts = [f"Page-{number} {text}" for number, text in enumerate(texts)]
    service.open("PUT", "/v1/corpora/web/files/a.jsonl", jsonl(texts))
    service.run(corpus="web", output="out", clean={"steps": [{"substring_dedup": {"min_bytes": MIN_BYTES}}]})
    kept = [json.loads(line)["text"] for line in service.open("GET", "/v1/corpora/out/export")]

    repeated = 0
    for text, ours, runs in zip(texts, kept, repeated_runs(texts), strict=True):
        edges = [0, *(edge for run in runs for edge in run), None]
        at = 0
        for start, end in zip(edges[::2], edges[1::2]):
            # `index` fails the test if some unique text is missing.
            at = ours.encode().index(unique := text.encode()[start:end], at) + len(unique)
        repeated += sum(end - start for start, end in runs)
    left = sum(end - start for runs in repeated_runs(kept) for start, end in runs)
    print(repeated, left)
    assert repeated > 100_000 and left < 0.02 * repeated


@pytest.mark.parametrize(("count", "quantized"), [(6000, False), (1500, True)])
def test_a_static_model_removes_what_all_pairs_of_its_packages_vectors_do(service, tmp_path, count, quantized):
    pages = read("web-c4-wimbd/c4-sample.00000-of-00001.json.gz")
    lines = [line for page in pages for line in page["text"].split("\n") if 60 < len(line) < 300][: count * 2 // 3]
    texts = lines + [" ".join(line.split()[1 + number % 4 :]) + " ☃" for number, line in enumerate(lines[::2])]
    name = f"static-{count}"
    vectors = static_model(tmp_path, 48, quantized).encode(texts)
    assert service.upload_folder(name, tmp_path)["dimensions"] == 48
    service.open("PUT", f"/v1/corpora/{name}/files/a.jsonl", jsonl(texts))

    found, expected = removals(service, name, model=name), all_pairs(vectors, 0.9)
    assert len(texts) == count and len(expected & found.keys()) >= 0.95 * len(expected) > count / 10
    for position, (original, cosine) in found.items():
        assert cosine >= 0.9 and cosine == pytest.approx(vectors[position] @ vectors[original], abs=1e-3)
        assert original not in found


def test_a_sentence_transformer_finds_a_paraphrase_and_keeps_the_preferred_one(service, tmp_path):
    texts = ["A man is playing a guitar.", "The stock market fell today.", "A man plays the guitar."]
    records = "".join(json.dumps({"text": text, "score": score}) + "\n" for score, text in enumerate(texts))
    service.open("PUT", "/v1/corpora/short/files/a.jsonl", records.encode())
    service.open("PUT", "/v1/corpora/old/files/a.jsonl", jsonl(["Stocks fell today.", "Today the stock market fell."]))
    by_default = removals(service, "short", keep={"highest": "score"})
    assert by_default == {0: (2, pytest.approx(COSINE, abs=1e-4))}
    assert service.call("POST", "/v1/models", {"name": "minilm", "hub": MINILM})["kind"] == "sentence_transformer"
    assert removals(service, "short", model="minilm", keep={"highest": "score"}) == by_default

    step = {"semantic_dedup": {"model": "minilm", "against": "old", "count_field": "copies", "flag": "why"}}
    preview = service.call("POST", "/v1/preview", {"corpus": "short", "clean": {"steps": [step]}})
    assert preview["steps"][0]["flag_reasons"] == {"semantic_duplicate": 2}

    for name in ("config.json", "tokenizer.json", "model.safetensors"):
        shutil.copy(hf_hub_download(MINILM, name), tmp_path / name)
    Path(tmp_path, "1_Pooling").mkdir()
    Path(tmp_path, "1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}')
    service.upload_folder("first", tmp_path)
    assert removals(service, "short", model="first")[2] == (0, pytest.approx(FIRST_TOKEN_COSINE, abs=1e-4))


def test_the_default_model_warns_when_it_removes_text_in_a_script_that_it_cannot_read(service):
    texts = ["የሰው ልጅ ሁሉ ሲወለድ ነጻና እኩል ነው", "ማንም ሰው ቢሆን በባርነት አይገዛም ባርነት ክልክል"]
    service.open("PUT", "/v1/corpora/amharic/files/a.jsonl", jsonl(texts))
    job = service.run(corpus="amharic", clean={"steps": [{"semantic_dedup": {}}]})
    assert "include 1 in another script" in " ".join(job["warnings"])
