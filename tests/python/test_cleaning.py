"""The cleaning steps on public text, against ftfy and datatrove where they do the same. Run with -s for the figures."""

import gzip
import itertools
import json
from collections import Counter

import ftfy
import pytest
import zstandard
from conftest import optional
from datatrove.data import Document
from datatrove.pipeline import filters

NUMBERS = itertools.count()
KRUTI_DEV = "iz/kku dk;kZy;] mRrj izns'k ty fuxe] 6&jk.kk izrki ekxZ y[kuA"
FILLER = "A plain sentence, so that something is always left."


def records(path):
    with {".gz": gzip.open, ".zst": zstandard.open}.get(path.suffix, open)(path, "rb") as file:
        return [json.loads(line) for line in file.read().splitlines()]


def data(relative):
    return records(optional("TEST_DATA", relative))


def clean(service, texts, **clean):
    """Each text as it is left, or None if it was removed; and the job."""
    name = f"cleaning-{next(NUMBERS)}"
    body = "".join(json.dumps({"id": index, "text": text}) + "\n" for index, text in enumerate(texts))
    service.open("PUT", f"/v1/corpora/{name}/files/a", body.encode())
    job = service.run(corpus=name, output=f"{name}-out", clean=clean)
    kept = {
        int(row["id"]): row["text"] for row in map(json.loads, service.open("GET", f"/v1/corpora/{name}-out/export"))
    }
    return [kept.get(index) for index in range(len(texts))], job


def removed(service, texts, step, **settings):
    return [text is None for text in clean(service, [*texts, FILLER], steps=[{step: settings}])[0][:-1]]


def share(flags):
    flags = list(flags)
    return sum(flags) / len(flags)


def misread(text, encoding):
    """As a browser reads it: bytes that Windows-1252 lacks become control characters."""
    return "".join(bytes([byte]).decode(encoding, "ignore") or chr(byte) for byte in text.encode())


@pytest.mark.parametrize("encodings", [["cp1252"], ["latin-1"], ["cp1252"] * 2, ["latin-1"] * 2], ids="+".join)
def test_mojibake_is_restored_as_often_as_by_ftfy(service, encodings):
    originals = [row["text"] for row in data("udhr-parallel/udhr-articles.jsonl") if not row["text"].isascii()]
    damaged = originals
    for encoding in encodings:
        damaged = [misread(text, encoding) for text in damaged]
    ours = share(a == b for a, b in zip(clean(service, damaged, steps=[{"repair": {}}])[0], originals))
    theirs = share(ftfy.fix_encoding(a) == b for a, b in zip(damaged, originals))
    print(f"{encodings}: ours {ours:.2%}, ftfy {theirs:.2%}, of {len(originals)}")
    assert ours >= theirs - 0.02


def test_repair_changes_no_more_clean_text_than_ftfy(service):
    originals = [row["text"] for row in data("udhr-parallel/udhr-articles.jsonl")]
    ours = sum(a != b for a, b in zip(clean(service, originals, steps=[{"repair": {}}])[0], originals))
    theirs = sum(ftfy.fix_encoding(text) != text for text in originals)
    print(f"changed: ours {ours}, ftfy {theirs}, of {len(originals)}")
    assert ours <= theirs


METHODS = pytest.mark.parametrize("method", ["ngram", "embedding"])


@METHODS
def test_real_gibberish_is_caught(service, method):
    files = {row["id"]: row["text"] for row in data("gibberish-legacy-udhr/legacy.jsonl")}
    files["TSCII"] = optional("TEST_DATA", "gibberish-tamil-tscii/tscii.sample1.txt").read_text()
    pieces = [
        (name, text[start : start + 1000])
        for name, text in files.items()
        if not name.startswith(("Vietnamese", "Navaho"))
        for start in range(0, len(text) - 500, 1000)
    ]
    *caught, sample = removed(service, [text for _, text in pieces] + [KRUTI_DEV], "gibberish", method=method)
    print(
        f"{method}: caught {share(caught):.1%} of {len(pieces)}; missed {Counter(n for (n, _), c in zip(pieces, caught) if not c)}"
    )
    assert share(caught) >= 0.95 and sample


@METHODS
def test_web_text_that_the_weights_never_saw_is_kept(service, method):
    rows = data("web-hplt2-multilingual/sample.jsonl.zst")
    held_out = set(sorted({row["lang"] for row in rows})[::3])
    unseen = [row for line, row in enumerate(rows) if line % 2 or row["lang"] in held_out]
    flags = removed(service, [row["text"] for row in unseen], "gibberish", method=method)
    languages, pages = (
        share(f for f, row in zip(flags, unseen) if (row["lang"] in held_out) == new) for new in (True, False)
    )
    totals = Counter(row["lang"] for row in unseen)
    lost = Counter(row["lang"] for flag, row in zip(flags, unseen) if flag)
    worst = {lang: f"{count}/{totals[lang]}" for lang, count in lost.items() if count > 0.05 * totals[lang]}
    print(f"{method}: held-out languages {languages:.2%}, unseen pages {pages:.2%}; over 5%: {worst}")
    assert languages <= 0.01 and pages <= 0.003


@pytest.mark.benchmark
@METHODS
def test_code_of_the_mix_is_kept(service, method):
    texts = [row["text"] for row in records(optional("TEST_MIX").with_name("code.jsonl"))]
    flags = removed(service, texts, "gibberish", method=method)
    print(f"{method}: code {share(flags):.2%}, and {share(flags[1::2]):.2%} of the half that was not trained on")
    assert max(share(flags), share(flags[1::2])) <= 0.003


def test_the_classic_recipe_and_its_projection(service):
    prose = [f"Café {row['text']}" for row in data("udhr-parallel/udhr-articles.jsonl")[:8]]
    noise = [
        row["text"][start : start + 300]
        for row in data("gibberish-legacy-udhr/legacy.jsonl")[:2]
        for start in (0, 900, 1800)
    ]
    kept, job = clean(service, prose + noise, preset="ascii_english")
    assert all(text.isascii() and text.startswith("cafe article") for text in kept[:8]) and kept[8:] == [None] * 6

    points = job["result"]["clean"]["projection"]
    assert [point["flagged"] for point in points] == [False] * 8 + [True] * 6
    good, bad = (sorted(point["x"] for point in points if point["flagged"] == flag) for flag in (False, True))
    assert good[-1] < bad[0] or bad[-1] < good[0], "the first component tells them apart"
    assert (
        clean(service, prose + noise, steps=[{"gibberish": {"method": "embedding", "embed_all": True}}])[0]
        == prose + [None] * 6
    )


@pytest.mark.parametrize(
    ("step", "theirs"),
    [
        ("gopher_quality", filters.GopherQualityFilter),
        ("gopher_repetition", filters.GopherRepetitionFilter),
        ("c4", lambda: filters.C4QualityFilter(filter_no_terminal_punct=False)),
        ("fineweb", filters.FineWebQualityFilter),
    ],
)
def test_the_filters_agree_with_datatrove(service, step, theirs):
    rows = data("web-c4-wimbd/c4-sample.00000-of-00001.json.gz") + data("web-c4-llamafactory/c4_demo.jsonl")
    texts, judge = [row["text"] for row in rows], theirs()
    verdicts = [judge.filter(Document(text, "id")) for text in texts]
    flags = [text is None for text in clean(service, texts, steps=[{step: {}}])[0]]
    differences = Counter(
        "only we remove" if flag else verdict[1] for flag, verdict in zip(flags, verdicts) if flag == (verdict is True)
    )
    print(
        f"{step}: agree on {1 - differences.total() / len(texts):.1%} of {len(texts)}; we remove {sum(flags)}; {differences}"
    )
    assert differences.total() <= 0.05 * len(texts)


def test_the_web_preset_keeps_good_prose_in_every_language(service):
    rows = data("udhr-parallel/udhr.jsonl")
    kept = clean(service, [row["text"] for row in rows], preset="web")[0]
    assert [row["lang"] for row, text in zip(rows, kept) if text is None] == []


@pytest.mark.parametrize(("label", "code"), [("jpn_Jpan", "jpn"), ("kor_Hang", "kor"), ("zho_Hans", "cmn")])
def test_pages_with_latin_names_keep_their_language(service, label, code):
    texts = [row["text"] for row in data("web-hplt2-multilingual/sample.jsonl.zst") if row["lang"] == label]
    kept = clean(service, texts, steps=[{"language": {"keep": [code]}}])[0]
    assert share(text is not None for text in kept) >= 0.99
