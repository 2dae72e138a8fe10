"""The dashboard and the report, in headless Chromium. With TEST_SCREENSHOTS, each page is saved in that folder."""

import json
import os
import random
import shutil
from pathlib import Path

import pytest
from conftest import BINARY, ROOT
from playwright.sync_api import expect, sync_playwright
from service import serve

MARKUP = '<script>document.title = "ran"</script><img src=x onerror="alert(1)"></svg></pre>'
WIDTHS = {"wide": 1280, "narrow": 390}


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    rng, prose = random.Random(0), (ROOT / "LICENSE").read_text().split()
    code = [part for path in sorted(ROOT.glob("src/api/**/*.rs")) for part in path.read_text().split("\n\n")]
    pages = [" ".join(rng.choices(prose, k=rng.randrange(30, 600))) for _ in range(300)]
    noise = ["".join(rng.choices("qwxzkjvfgh;[]/¡¢£¤¥§ÐÞ ", k=900)) for _ in range(12)]
    records = [{"id": MARKUP, "source": MARKUP, "text": f"{MARKUP} {page}"} for page in pages[:20] * 2]
    records += [
        {"source": "prose", "text": text} for text in [*pages[20:], *(f"{p} end" for p in pages[20:40]), *noise]
    ]
    records += [{"source": "code", "text": text} for text in code]
    with serve(BINARY, tmp_path_factory.mktemp("data")) as service:
        service.open("PUT", "/v1/corpora/web/files/a", "".join(json.dumps(each) + "\n" for each in records).encode())
        service.run(corpus="web", output="small", train={"vocab_size": 300})
        yield service


@pytest.fixture(scope="module")
def job(service):
    sweep = {"vocab_sizes": [512, 1024], "data_bytes": [50_000, 150_000, 400_000], "holdout": 0.2}
    return service.run(
        corpus="web",
        output="run1",
        clean={
            "steps": [{"repair": {}}, {"gibberish": {"method": "embedding"}}, {"exact_dedup": {}}, {"near_dedup": {}}]
        },
        train={"vocab_size": 1000, "holdout": 0.2},
        evaluate={"baseline": "small", "group_by": "source"},
        sweep={**sweep, "model": {"dim": 768, "layers": 12, "heads": 12}},
        pack={"sequence_length": 256},
    )


@pytest.fixture
def page(service):
    """Any error, dialog or request elsewhere fails the test."""
    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=service.url)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda sent: sent.url.startswith((service.url, "file:")) or faults.append(sent.url))
        yield page
        browser.close()
    assert not faults


def look(page, name, shows_markup=False):
    assert page.title().endswith("corpusmill") and page.locator("img").count() == 0
    if shows_markup:
        assert "<script>document.title" in page.locator("body").inner_text()
    for label, width in WIDTHS.items():
        page.set_viewport_size({"width": width, "height": 800})
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{label}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} scrolls sideways"


def test_every_page_is_reached_by_its_links_and_shows_markup_as_text(page, job):
    def follow(link, name, **options):
        page.get_by_role("link", name=link, exact=True).first.click()
        look(page, name, **options)

    page.goto("/")
    look(page, "jobs")
    follow("run1", "job", shows_markup=True)
    follow("Corpora", "corpora")
    follow("run1", "corpus", shows_markup=True)
    follow("Next page", "corpus-next")
    follow("Removed", "removed", shows_markup=True)
    follow("near_dedup", "removed-by-step")
    follow("Datasets", "datasets")
    follow("run1", "dataset")
    follow("Playground", "playground")
    page.get_by_label("Text").fill(MARKUP)
    page.get_by_role("button").click()
    look(page, "playground-markup")
    expect(page.locator("pre.pieces")).to_have_text([MARKUP, MARKUP])
    assert page.locator("pre.pieces span").count() > 40


def test_the_report_needs_no_other_file_and_has_every_plot(page, service, job, tmp_path):
    (tmp_path / "report.html").write_bytes(service.open("GET", f"/v1/jobs/{job['id']}/report").read())
    page.goto((tmp_path / "report.html").as_uri())
    look(page, "report", shows_markup=True)
    captions = " ".join(page.locator("figure:has(svg) figcaption").all_inner_texts()).lower()
    for subject in ("clusters", "gibberish", "saturation", "kv cache", "time to generate", "lengths", "cuts"):
        assert subject in captions


def test_a_running_job_is_followed_to_its_end(page, service):
    job = service.call("POST", "/v1/jobs", {"corpus": "web", "clean": {}, "train": {"algorithm": "unigram"}})
    page.goto(f"/ui/jobs/{job['id']}")
    expect(page.locator("[data-job] span")).to_contain_text(":", timeout=60_000)
    look(page, "job-running")
    expect(page.locator("main")).to_contain_text("succeeded", timeout=120_000)


def test_events_end_with_the_finished_job(service):
    job = service.call("POST", "/v1/jobs", {"corpus": "web", "clean": {}})
    with service.open("GET", f"/v1/jobs/{job['id']}/events") as stream:
        events = [json.loads(line[5:]) for line in stream if line.startswith(b"data:")]
    assert events[0]["finished_at"] is None and events[-1] == service.call("GET", f"/v1/jobs/{job['id']}")
