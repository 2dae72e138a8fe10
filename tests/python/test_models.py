"""Models give the scores of `fasttext` and `transformers`, and the docs' recipes and example steps run."""

import io
import json
import random
import re
import shlex
import subprocess
import sys
from pathlib import Path

import fasttext
import pytest
from classifiers import BERT, auc, jsonl, lid_176, one_line, write_examples
from conftest import BINARY, ROOT, optional
from extraction import read_pages
from helpers import read
from service import serve
from warcio import StatusAndHeaders, WARCWriter

ODD = ["a", "12 + 7", "__label__eng hello\tthere\r\nend\0x", "one </s> two", "😀" * 300, "naïve\u00a0café\u2028x"]


@pytest.fixture(scope="module")
def pages():
    return read("web-hplt2-multilingual/sample.jsonl.zst")


@pytest.fixture(scope="module")
def texts(service, pages):
    texts = [page["text"] for page in pages[::60] + read("web-c4-llamafactory/c4_demo.jsonl")[:20]] + ODD
    service.open("PUT", "/v1/corpora/texts/files/a.jsonl", jsonl(texts))
    return texts


@pytest.fixture(scope="module")
def lid(service, tmp_path_factory):
    file = tmp_path_factory.mktemp("lid") / "lid.176.ftz"
    file.write_bytes(lid_176())
    service.open("PUT", "/v1/models/lid", file.read_bytes())
    return file


def cleaned(service, corpus, *steps):
    job = service.run(corpus=corpus, clean={"steps": steps})
    return [json.loads(line) for line in service.open("GET", f"/v1/corpora/{job['id']}/export")]


def predictions(model, texts):
    # Given a list, the package repeats the first probability for every label.
    found = (model.f.predict(one_line(text) + "\n", -1, 0.0, "strict") for text in texts)
    return [{label.removeprefix("__label__"): score for score, label in scores} for scores in found]


def assert_scores_as_the_package(service, name, file, texts, label):
    steps = [
        {"classify": {"model": name, "field": "best"}},
        {"classify": {"model": name, "label": label, "field": "p"}},
    ]
    expected = predictions(fasttext.load_model(str(file)), texts)
    for ours, theirs in zip(cleaned(service, "texts", *steps), expected, strict=True):
        assert theirs[ours["best"]] == max(theirs.values()), ours
        assert [ours["best_score"], ours["p"]] == pytest.approx([theirs[ours["best"]], theirs.get(label, 0)], abs=1e-4)


def test_lid_176_gives_the_packages_labels(service, lid, texts):
    assert_scores_as_the_package(service, "lid", lid, texts, "en")


@pytest.mark.parametrize("loss", ["softmax", "hs", "ns", "ova"])
@pytest.mark.parametrize("features", [{}, {"wordNgrams": 2}, {"wordNgrams": 3, "minn": 1, "maxn": 4}], ids=str)
def test_each_kind_of_model_gives_the_packages_labels(service, pages, texts, tmp_path, loss, features):
    examples = [(page["lang"], page["text"][:60]) for page in random.Random(0).sample(pages[:900], 200)]
    train = write_examples(tmp_path / "train.txt", examples)
    # With fewer than eleven threads, the package leaves part of its matrix uninitialized.
    model = fasttext.train_supervised(train, loss=loss, dim=5, bucket=700, epoch=30, lr=1, thread=11, **features)
    for form in ("bin", "ftz"):
        if form == "ftz":
            model.quantize(**({"cutoff": 600, "qnorm": True} if "maxn" in features else {}))
        name = f"{loss}-{len(features)}.{form}"
        model.save_model(str(tmp_path / name))
        service.open("PUT", f"/v1/models/{name}", (tmp_path / name).read_bytes())
        assert_scores_as_the_package(service, name, tmp_path / name, texts, examples[0][0])


def test_a_quantized_output_matrix_gives_the_packages_labels(service, pages, texts, tmp_path):
    examples = [(str(number % 260), page["text"][:40]) for number, page in enumerate(pages[::30])]
    model = fasttext.train_supervised(
        write_examples(tmp_path / "train.txt", examples), dim=6, epoch=50, lr=1, thread=11
    )
    model.quantize(qout=True, qnorm=True)
    model.save_model(str(tmp_path / "a.ftz"))
    service.open("PUT", "/v1/models/qout", (tmp_path / "a.ftz").read_bytes())
    assert_scores_as_the_package(service, "qout", tmp_path / "a.ftz", texts, "7")


def test_a_model_tells_the_languages_that_the_built_in_detector_lacks(service, lid, pages):
    chosen = [page for page in pages if page["lang"] in ("gla_Latn", "ast_Latn", "nno_Latn")]
    service.open("PUT", "/v1/corpora/rare/files/a.jsonl", jsonl([page["text"] for page in chosen]))
    found = cleaned(service, "rare", {"language": {"model": "lid"}})
    assert sum(page["lang"][:3] == ours["language"] for page, ours in zip(chosen, found)) > 0.5 * len(chosen)

    least = {"gla": 0.5, "default": 0.2}
    kept = cleaned(service, "rare", {"language": {"model": "lid", "keep": ["gla", "nno"], "min_score": least}})
    passes = [one for one in found if one["language_score"] >= {"gla": 0.5, "nno": 0.2}.get(one["language"], 2)]
    assert kept == passes and {one["language"] for one in kept} == {"gla", "nno"}


def test_the_package_opens_a_trained_classifier_and_is_no_better(service, pages, texts, tmp_path):
    # Bosnian and Croatian are hard to tell apart.
    sides = [[page["text"] for page in pages if page["lang"] == lang] for lang in ("bos_Latn", "hrv_Latn")]
    for name, side in zip(("bosnian", "croatian"), sides):
        service.open("PUT", f"/v1/corpora/{name}/files/a.jsonl", jsonl(side[::2]))
    service.run(output="own", train_classifier={"positive": "bosnian", "negative": "croatian", "holdout": 0})
    (tmp_path / "own.bin").write_bytes(service.open("GET", "/v1/models/own/files/model.bin").read())
    assert_scores_as_the_package(service, "own", tmp_path / "own.bin", texts, "positive")

    examples = [(label, text) for pair in zip(*sides) for label, text in zip(("positive", "negative"), pair)]
    train = write_examples(tmp_path / "train.txt", [one for number, one in enumerate(examples) if number % 4 < 2])
    theirs = fasttext.train_supervised(train, wordNgrams=2, dim=10, bucket=200_000, epoch=50, lr=1, thread=11)
    areas = [
        auc(*([scores["positive"] for scores in predictions(model, side[1::2])] for side in sides))
        for model in (fasttext.load_model(str(tmp_path / "own.bin")), theirs)
    ]
    assert areas[0] > max(0.6, areas[1] - 0.01)


def test_bert_and_the_example_scorer_give_the_scores_of_transformers(tmp_path):
    python = optional("TEST_TRAINER_PYTHON")
    long = max((page["text"] for page in read("web-c4-llamafactory/c4_demo.jsonl")), key=len)
    texts = [long, long[:300], " " * 5000 + "Привет, 世界! [SEP] <s>", *ODD]
    (tmp_path / "texts.json").write_text(json.dumps(texts))
    subprocess.run([python, Path(__file__).with_name("bert_scores.py"), tmp_path, BERT], check=True)
    command = shlex.join(map(str, [python, ROOT / "examples/steps/score.py", tmp_path / "labels"]))
    with serve(BINARY, tmp_path / "data", "--step", f"score={command}") as service:
        service.open("PUT", "/v1/corpora/texts/files/a.jsonl", jsonl(texts))
        assert service.call("POST", "/v1/models", {"name": "real", "hub": BERT})["is_regression"]
        for name in ("labels", "multi"):
            service.open("PUT", f"/v1/models/{name}", subprocess.check_output(["tar", "cz", name], cwd=tmp_path))
        steps = [{"classify": {"model": name, "label": "LABEL_0"}} for name in ("real", "labels", "multi")]
        found = cleaned(service, "texts", *steps, {"external": {"name": "score"}})
    for field, name in {"real": "real", "labels": "labels", "multi": "multi", "score": "labels"}.items():
        expected = json.loads((tmp_path / f"{name}.json").read_text())
        assert [one[field] for one in found] == pytest.approx(expected, abs=1e-3), field
        assert max(expected) - min(expected) > 0.05


def test_run_takes_a_models_file_and_a_step(lid, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(jsonl(["Where is the nearest station?", "Wo ist der Bahnhof?", "the 123456789"]))
    steps = [{"external": {"name": "digits"}}, {"language": {"model": str(lid), "keep": ["eng"]}}]
    spec = json.dumps({"clean": {"steps": [*steps, {"classify": {"model": str(lid)}}]}, "train": None, "pack": None})
    step = "digits=" + shlex.join([sys.executable, str(ROOT / "examples/steps/max_digits.py")])
    subprocess.run([BINARY, "run", "a.jsonl", "-o", "out", "--spec", spec, "--step", step], cwd=tmp_path, check=True)
    [kept], removed = (list(map(json.loads, (tmp_path / f"out/{name}.jsonl").open())) for name in ("corpus", "removed"))
    assert (kept["language"], kept["lid"], kept["digit_share"]) == ("eng", "en", 0)
    assert [entry["reason"] for entry in removed] == ["language_deu", "digits"]


def test_dclms_recipe_runs_as_the_docs_give_it(lid, gpt2, service, tmp_path):
    pages = read_pages(optional("TEST_DATA"), "html-aeb")[:40]
    (tmp_path / "crawl").mkdir()
    with (tmp_path / "crawl/a.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        for page in pages:
            headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html; charset=utf-8")], "HTTP/1.1")
            body = io.BytesIO(page["html"].encode())
            writer.write_record(writer.create_warc_record(page["url"], "response", body, http_headers=headers))
    service.upload("crawl", tmp_path / "crawl/a.warc.gz")
    service.open("PUT", "/v1/corpora/blocked/files/domains", pages[0]["url"].split("/")[2].encode())
    # A model of the same kind and labels stands in for DCLM's own, which has 2.4 GB.
    examples = [("hq" if number % 2 else "cc", page["gold"]) for number, page in enumerate(pages)]
    train = write_examples(tmp_path / "train.txt", examples)
    fasttext.train_supervised(train, wordNgrams=2, dim=10, bucket=9999, thread=11).save_model(str(tmp_path / "dclm"))
    service.open("PUT", "/v1/models/dclm", (tmp_path / "dclm").read_bytes())

    section = (ROOT / "docs/models.md").read_text().split("## DCLM's recipe")[1]
    spec = json.loads(re.search(r"```json\n(.*?)```", section, re.S)[1])
    result = service.run(**{**spec, "tokenizer": "gpt2"})["result"]
    removed = {step["step"]: step["removed"] for step in result["clean"]["steps"]}
    assert removed["url_filter"] >= 1 and removed["quantile"] > 15 and 2 <= result["clean"]["documents_out"] <= 4
    assert service.call("GET", f"/v1/datasets/{spec['output']}")["files"]
