"""The recipes of docs/curation.md, run as they are written."""

import gzip
import json
import math
import random
import re
import subprocess

import pytest
from conftest import ROOT, optional

RECIPES = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/curation.md").read_text().split("## Recipes")[1], re.S)


@pytest.fixture(scope="module")
def pages():
    with gzip.open(optional("TEST_DATA", "web-c4-wimbd/c4-sample.00000-of-00001.json.gz")) as lines:
        return [json.loads(line)["text"] for line in lines][:300]


def follow(service, folder, recipe, result, **files):
    for name, records in files.items():
        (folder / f"{name}.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    script = recipe.replace("localhost:8080", service.url).replace("curl ", "curl -fsS --noproxy '*' ")
    subprocess.run(["bash", "-ec", script], cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return [json.loads(line) for line in (folder / result).read_text().splitlines()]


def test_the_best_tenth_for_each_language(service, pages, tmp_path):
    rng = random.Random(0)
    records = [
        {"id": str(n), "text": text, "score": rng.random(), "language": rng.choice("aab")}
        for n, text in enumerate(pages)
    ]
    worse_copies = [{**record, "id": "copy", "score": record["score"] / 2} for record in records]
    kept = follow(service, tmp_path, RECIPES[0], "best.jsonl", scored=worse_copies + records)
    for language in "ab":
        own = sorted((one for one in records if one["language"] == language), key=lambda one: -one["score"])
        best = {one["id"] for one in own[: math.ceil(len(own) / 10)]}
        assert {one["id"] for one in kept if one["language"] == language} == best


def test_permissive_code_only(service, tmp_path):
    first, second, third = (path.read_text() for path in sorted(ROOT.glob("src/shuffle/*.rs"))[:3])
    records = [
        {"id": "fork", "text": first, "licences": ["MIT"], "stars": 2},
        {"id": "origin", "text": first + "\n", "licences": ["Apache-2.0"], "stars": 90},
        {"id": "mixed", "text": second, "licences": ["MIT", "GPL-3.0"], "stars": 5},
        {"id": "none", "text": second, "licences": [], "stars": 5},
        {"id": "unstarred", "text": third, "licences": ["ISC"], "stars": None},
    ]
    kept = follow(service, tmp_path, RECIPES[1], "code.jsonl", stack=records)
    assert [one["id"] for one in kept] == ["origin", "unstarred"]


def test_a_second_crawl_replaces_every_old_copy_or_adds_only_what_is_new(service, pages, tmp_path):
    may = [{"id": str(n), "text": text} for n, text in enumerate(pages[:225])]
    june = [{"id": str(n), "text": text} for n, text in enumerate(pages) if n >= 75]
    kept = follow(service, tmp_path, RECIPES[2], "both.jsonl", may=may, june=june)
    assert len({one["id"] for one in kept}) == len(kept) > 150
    assert all((one["source_corpus"] == "june-clean") == (int(one["id"]) >= 75) for one in kept)

    section = (ROOT / "docs/deduplication.md").read_text().split("## Deduplicating against")[1]
    service.run(**json.loads(re.search(r"```json\n(.*?)```", section, re.S)[1]))
    with service.open("GET", "/v1/corpora/june-new/export") as lines:
        assert [json.loads(line)["id"] for line in lines] == [one["id"] for one in kept if int(one["id"]) >= 225]
