"""Reading data and reports in the dashboard, in a real browser."""

import json
import random

import pytest
from browsing import MARKUP, SETUPS, browse, click, flags, look, submit
from conftest import BINARY, ROOT
from playwright.sync_api import expect
from service import serve

ARABIC = "يولد جميع الناس أحرارًا متساوين في الكرامة والحقوق."
HINDI = "सभी मनुष्यों को गौरव और अधिकारों के मामले में जन्मजात स्वतन्त्रता प्राप्त है। "
GROUP = "a-source-whose-name-begins-as-the-other-one-does-and-goes-on-"


def upload(service, corpus, records, rest=""):
    body = "".join(json.dumps(record) + "\n" for record in records) + rest
    service.open("PUT", f"/v1/corpora/{corpus}/files/a.jsonl", body.encode())


# The Rust tests and test_live_pages.py cover SQLite in CI.
@pytest.fixture(scope="module", params=[pytest.param(SETUPS[0], marks=pytest.mark.benchmark), SETUPS[1]])
def service(request, tmp_path_factory):
    rng, prose = random.Random(0), (ROOT / "LICENSE").read_text().split()
    code = [part for path in sorted(ROOT.glob("src/api/http/*.rs")) for part in path.read_text().split("\n\n")]
    pages = [" ".join(rng.choices(prose, k=rng.randrange(30, 400))) for _ in range(200)]
    noise = ["".join(rng.choices("qwxzkjvfgh;[]/¡¢£¤¥§ÐÞ ", k=900)) for _ in range(12)]
    long = " ".join(rng.choices(prose, k=1000))
    records = [{"id": MARKUP, "source": MARKUP, "text": f"{MARKUP} {page}"} for page in pages[:40] * 2]
    records += [
        {"source": GROUP + "1", "score": n % 50 / 10, "text": text} for n, text in enumerate(pages[40:] + noise)
    ]
    records += [{"source": GROUP + "2", "text": text} for text in code]
    records += [
        {"id": "original", "text": f"{long} sheep"},
        {"id": "copy", "text": f"{long} goats"},
        {"id": "damaged", "text": f"The cafÃ© is open. {pages[0][::-1]} It closes at noon."},
        {"id": "a/b?c#d", "meta": {"lang": "ar"}, "text": f"A title in English\n{ARABIC}\n{long[::-1]} The end."},
    ]
    with serve(BINARY, tmp_path_factory.mktemp("data"), *flags(request.param)) as service:
        upload(service, "web", records)
        service.run(corpus="web", output="small", train={"vocab_size": 300})
        yield service


@pytest.fixture(scope="module")
def job(service):
    sweep = {"vocab_sizes": [512, 1024], "data_bytes": [50_000, 150_000], "holdout": 0.2}
    sweep["pre_tokenizers"] = [{"regex": r"(?i:'s|'t|'re|'ve|'m|'ll|'d)| ?\p{L}+|" + end} for end in (r"\d", r"\d+")]
    gibberish = {"method": "embedding", "when": "score IS NOT NULL"}
    return service.run(
        corpus="web",
        output="run1",
        clean={"steps": [{"repair": {}}, {"gibberish": gibberish}, {"exact_dedup": {}}, {"near_dedup": {}}]},
        profile={},
        train={"vocab_size": 1000, "holdout": 0.2},
        evaluate={"baseline": "small", "group_by": "source"},
        sweep={**sweep, "model": {"dim": 768, "layers": 12, "heads": 12}},
        pack={"sequence_length": 256},
    )


@pytest.fixture
def page(service):
    with browse(service) as page:
        yield page


def test_a_corpus_shows_what_was_skipped_and_a_bar_leads_to_its_documents(page, service, job):
    upload(service, "torn", [{"text": f"Page {n}"} for n in range(900)], '{"text": \n' * 30 + '{"title": 1}\n' * 10)
    causes = {one["reason"] for one in service.call("GET", "/v1/corpora/torn/files/a.jsonl")["skipped"]["examples"]}
    page.goto("/ui/corpora")
    look(page, "corpora")
    click(page, "torn")
    look(page, "corpus-torn", "Records that were skipped: 40", "901, 902", *(it.replace("`", "") for it in causes))
    assert len(causes) > 1

    page.goto("/ui/corpora/run1")
    look(page, "corpus", "Exact figures", job["id"], MARKUP[:20])
    page.goto("/ui/corpora/web")
    assert "skipped:" not in page.inner_text("main")
    bar = page.locator("figure", has_text="score").get_by_role("link", name="2 to under 2.5")
    documents = int(bar.locator("span").inner_text())
    with page.expect_navigation():
        bar.click()
    look(page, "bar", '{"filter":{"where":"score >= 2"}}')
    assert page.locator("pre.text").count() == documents == 17


def test_documents_are_searched_sampled_and_read_whole(page):
    page.goto("/ui/corpora/web/documents")
    look(page, "documents", MARKUP)
    submit(page, "Where", "score >")
    look(page, "documents-mistake", "where is invalid")
    submit(page, "Where", "score >= 3")
    click(page, "Next page")
    assert all(json.loads(meta)["score"] >= 3 for meta in page.locator("div.faint code").all_inner_texts())
    samples = set()
    for link in ("Random sample", "Another random sample"):
        click(page, link)
        samples.add(tuple(page.locator("div.faint b").all_inner_texts()))
    assert [len(sample) for sample in samples] == [20, 20]
    page.goto("/ui/corpora/web/documents")
    submit(page, "Text to search for", "GOATS")
    expect(page.locator("mark")).to_have_text(["goats"])

    submit(page, "Go to a document", "a/b?c#d")
    look(page, "document", "meta.lang", "The end.")
    is_at_right = """pre => {
        const range = document.createRange(), start = pre.textContent.indexOf("\\n") + 1;
        range.setStart(pre.firstChild, start);
        range.setEnd(pre.firstChild, start + 1);
        return pre.getBoundingClientRect().right - range.getBoundingClientRect().right < 30;
    }"""
    assert page.locator("pre.text").evaluate(is_at_right)


def test_an_id_is_kept_changed_removed_or_unknown(page, job):
    page.goto("/ui/corpora/run1")
    for id, verdict, marked in [
        ("original", "Kept", []),
        ("damaged", "Changed", ["cafÃ©", "café"]),
        ("copy", "Removed", ["sheep", "goats"]),
        (MARKUP + "?", "Unknown", []),
    ]:
        submit(page, "What happened to this document?", id)
        look(page, f"find-{verdict}")
        expect(page.locator("h2")).to_have_text([verdict])
        expect(page.locator("del, ins")).to_have_text(marked)
    click(page, "Changed")
    look(page, "changed", "damaged")


def test_a_link_leads_to_its_own_document_among_those_with_one_id(page, service):
    texts = ["Plain one", "cafÃ© one", "Plain two", "Plain one", "cafÃ© two", "Plain six", "Plain two"]
    upload(service, "twins", [{"id": "same", "text": text} for text in texts])
    service.run(corpus="twins", output="twins2", clean={"steps": [{"repair": {}}, {"exact_dedup": {}}]})
    for path, link, verdict, text in [
        ("documents/4", "What cleaning did to it", "Kept", "Plain six"),
        ("documents/3", "What cleaning did to it", "Changed", "café two"),
        ("changed", "same", "Changed", "café two"),
        ("removed", "same", "Removed", "Plain two"),
    ]:
        page.goto(f"/ui/corpora/twins2/{path}")
        page.get_by_role("link", name=link).last.click()
        expect(page.locator("h2")).to_have_text([verdict])
        expect(page.locator("pre.text").last).to_have_text(text)


def test_removals_are_counted_and_keep_their_filter_on_the_next_page(page, job):
    page.goto("/ui/corpora/run1/removed")
    removed = job["result"]["clean"]["documents_in"] - job["result"]["clean"]["documents_out"]
    look(page, "removed", f"All steps {removed}", MARKUP)
    page.goto("/ui/corpora/run1/removed?reason=duplicate")
    click(page, "Next page")
    causes = page.locator("div.faint b").all_inner_texts()
    assert causes and all(cause.endswith(": duplicate") for cause in causes)
    click(page, "near_dedup")
    look(page, "removed-by-step", "Removed by near_dedup", "copies original")


def test_nearly_all_is_not_rounded_to_all(page, service):
    words = " ".join(f"w{n}" for n in range(25_000))
    upload(service, "many", [{"text": f"Page {n}"} for n in range(4999)] + [{"text": words}, {"text": f"{words} end"}])
    job = service.run(corpus="many", clean={"steps": [{"near_dedup": {}}]})
    page.goto(f"/ui/jobs/{job['id']}")
    look(page, "job-nearly-all", "5,000 (99.98%)", "similarity 0.99996")


def test_a_dataset_shows_its_settings_and_any_row(page, service, job):
    page.goto("/ui/datasets")
    click(page, "run1")
    page.get_by_text("Settings").click()
    look(page, "dataset", "sequence_length", "best_fit", f"{job['result']['pack']['splits']['train']['tokens']:,}")
    submit(page, "Row number", "77")
    (row,) = service.call("GET", "/v1/datasets/run1/sequences?position=77&limit=1")["items"]
    assert page.locator("pre.pieces span").all_text_contents() == row["texts"]
    click(page, row["document_ids"][0])
    assert page.url.endswith(f"/ui/corpora/run1/documents/{row['document_positions'][0]}")
    page.go_back()
    submit(page, "Row number", "99999")
    look(page, "dataset-past-end", "rows, which are numbered from 0")

    upload(service, "book", [{"text": "A long book. " * 2000}])
    service.run(
        corpus="book", output="book", tokenizer="small", pack={"sequence_length": 32768, "validation_fraction": 0}
    )
    page.goto("/ui/datasets/book")
    click(page, "This piece is cut here. Open the row for all of it.")
    assert page.inner_text("pre.pieces").count("A long book.") == 2000


def test_the_playground_marks_what_is_lost_and_cuts_nothing_silently(page, service):
    def tokenize(text):
        page.get_by_label("Text").fill(text)
        click(page, "Tokenize", "button")

    service.call("POST", "/v1/tokenizers", {"name": "t5", "hub": "google-t5/t5-small"})
    tiny = service.open("GET", "/v1/tokenizers/small/files/tokenizer.json").read()
    for number in range(210):
        service.open("PUT", f"/v1/tokenizers/copy-{number}", tiny)
    page.goto("/ui/playground?tokenizer=t5&tokenizer=small")
    assert page.get_by_role("checkbox").count() == len(service.call("GET", "/v1/tokenizers?limit=1000")["items"]) > 211
    tokenize(HINDI)
    words = len(HINDI.split())
    look(page, "playground", f"{words} unknown", "cannot be compared")
    assert [figure.locator(".lost").count() for figure in page.locator("figure").all()] == [words, 0]

    page.get_by_label("t5").uncheck()
    tokenize(MARKUP)
    expect(page.locator("pre.pieces")).to_have_text(MARKUP)
    tokenize(HINDI * 100 + "END")
    assert page.inner_text("pre.pieces").endswith("END")
    tokenize("a" + " " * 50_000)
    expect(page.locator(".notice:visible")).to_contain_text("50,000 of the text's 50,001 characters")


def test_the_report_needs_no_other_file_and_shows_every_metric_and_series(page, service, job, tmp_path):
    page.goto(f"/ui/jobs/{job['id']}")
    look(page, "job")
    (tmp_path / "report.html").write_bytes(service.open("GET", f"/v1/jobs/{job['id']}/report").read())
    page.goto((tmp_path / "report.html").as_uri())
    metrics = [name for name, value in job["result"]["evaluate"]["metrics"][0].items() if isinstance(value, float)]
    look(page, "report", MARKUP, *metrics, "grid's edge", GROUP + "1", GROUP + "2")
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.locator("td:not(:empty):not(details td):not(:visible)").count() == 0
    captions = " ".join(page.locator("figure:has(svg) figcaption").all_inner_texts()).lower()
    for subject in ("clusters", "gibberish", "saturation", "kv cache", "time to generate", "lengths", "cuts"):
        assert subject in captions
    legend = page.locator("figure", has_text="Compression by vocabulary size").locator(".legend > span")
    assert len({entry[2:] for entry in legend.all_inner_texts()}) == 2


def test_two_jobs_are_compared(page, service, job):
    service.run(corpus="web", output="run2", clean={"steps": [{"repair": {}}, {"length": {"min_chars": 500}}]})
    page.goto("/?search=RUN")
    for name in ("run1", "run2"):
        page.get_by_label(f"Compare {name}").check()
    click(page, "Compare the two that are ticked", "button")
    look(page, "compare", "clean.steps.length.min_chars", "near_dedup")
    marked = page.locator("mark").all_inner_texts()
    assert "clean.documents_out" in marked and "clean.documents_in" not in marked


def test_a_wrong_address_gets_a_page_that_helps(page, service):
    for wrong, right in [("/ui", "/"), ("/ui/corpora/", "/ui/corpora"), ("/ui/corpora/web/", "/ui/corpora/web")]:
        page.goto(wrong)
        assert page.url == service.url + right
    for path in ("/", "/ui/corpora", "/ui/corpora/web", "/ui/corpora/web/documents", "/ui/playground"):
        assert page.goto(f"{path}?colour=red").status == 422
        look(page, "wrong-parameter", "colour")
        click(page, "Open this page without its parameters")
        assert page.url == service.url + path
    assert page.goto("/dashboard").status == 404
    look(page, "wrong-path", "Go to the jobs")
