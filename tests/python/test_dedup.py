"""`near_dedup` against exact Jaccard over all pairs."""

import gzip
import json
from collections import defaultdict

import numpy as np
import pytest
import regex
from conftest import optional

UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\U00020000-\U0003ffff]"
WORD = regex.compile(rf"[[\p{{L}}\p{{N}}\p{{M}}]&&{UNSPACED}]|[[\p{{L}}\p{{N}}\p{{M}}]--{UNSPACED}]+", regex.V1)


def shingles(text):
    words = WORD.findall(text.replace("İ", "i").lower().replace("ς", "σ"))
    return {hash(shingle) for shingle in zip(*(words[start:] for start in range(5)))} or {
        hash(" ".join(text.lower().split()))
    }


class Kept:
    """The shingles of the kept documents, by which a new one is compared with every one of them."""

    def __init__(self, documents):
        self.holders, self.sizes = defaultdict(list), np.ones(documents)

    def add(self, position, document):
        self.sizes[position] = len(document)
        for shingle in document:
            self.holders[shingle].append(position)

    def best(self, document):
        holders = [position for shingle in document for position in self.holders.get(shingle, ())]
        shared = np.bincount(np.array(holders, int), minlength=len(self.sizes))
        return (shared / (self.sizes + len(document) - shared)).max()


def ledger(service, corpus, **settings):
    name = service.run(corpus=corpus, clean={"steps": [{"near_dedup": settings}]})["id"]
    removed, cursor = {}, ""
    while cursor is not None:
        page = service.call("GET", f"/v1/corpora/{name}/removed?limit=1000&cursor={cursor}")
        removed |= {removal["position"]: removal for removal in page["items"]}
        cursor = page["next_cursor"]
    return removed


def cut_c4_pages():
    """Each page, and two copies of it with more and more of its end cut off."""
    with gzip.open(optional("TEST_DATA", "web-c4-wimbd/c4-sample.00000-of-00001.json.gz")) as lines:
        pages = [json.loads(line)["text"][:1500] for line in lines]
    return [page[: len(page) * (100 - step * (n % 20)) // 100] for step in range(3) for n, page in enumerate(pages)]


def multilingual_pages():
    with optional("TEST_MIX").with_name("multi.jsonl").open("rb") as lines:
        return [json.loads(line)["text"] for line in lines]


@pytest.mark.parametrize("pages", [cut_c4_pages, pytest.param(multilingual_pages, marks=pytest.mark.benchmark)])
def test_removals_match_the_exact_method(service, tmp_path, pages):
    texts, file = pages(), tmp_path / "pages.jsonl"
    file.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    service.upload(pages.__name__, file)
    sets, kept, exact = [shingles(text) for text in texts], Kept(len(texts)), 0
    for position, document in enumerate(sets):
        if kept.best(document) >= 0.8:
            exact += 1
        else:
            kept.add(position, document)

    ours = ledger(service, pages.__name__)
    for position, removal in ours.items():
        original = removal["duplicate_of"]["position"]
        assert original not in ours
        assert (
            removal["similarity"] == len(sets[position] & sets[original]) / len(sets[position] | sets[original]) >= 0.8
        )
    assert len(ours) >= 0.98 * exact > 100

    unchecked, kept = ledger(service, pages.__name__, verify=False, bands=14, rows=8), Kept(len(texts))
    for position in set(range(len(texts))) - set(unchecked):
        kept.add(position, sets[position])
    unmatched = sum(kept.best(sets[position]) < 0.8 for position in unchecked)
    print(
        f"\n{len(texts)} documents: exact {exact}, ours {len(ours)}, 14 by 8 {len(unchecked)}, {unmatched} like none kept"
    )
