"""Following jobs in the dashboard, in a real browser."""

import json
import re
import shlex
import subprocess

import pytest
from browsing import SETUPS, browse, click, flags, look, submit
from conftest import BINARY
from playwright.sync_api import expect
from service import serve

# The step keeps every document, once the file that its settings name exists.
HOLD = """
import json, os, sys, time
for line in sys.stdin:
    batch = json.loads(line)
    while not os.path.exists(batch["settings"]["until"]):
        time.sleep(0.05)
    print(json.dumps([{"id": document["id"]} for document in batch["documents"]]), flush=True)
"""
expect.set_options(timeout=60_000)


@pytest.fixture(params=SETUPS)
def server_flags(request):
    return [*flags(request.param), "--step", f"hold=python3 -c {shlex.quote(HOLD)}", "--lease-seconds", "2"]


@pytest.fixture
def service(tmp_path, server_flags):
    with serve(BINARY, tmp_path / "data", *server_flags) as service:
        service.open("PUT", "/v1/corpora/web/files/a.txt", b"Some text that is long enough to learn from. " * 30)
        yield service


@pytest.fixture
def page(service):
    with browse(service) as page:
        yield page


def held(service, until, **spec):
    steps = [{"external": {"name": "hold", "settings": {"until": str(until)}}}]
    return service.call("POST", "/v1/jobs", {"corpus": "web", "clean": {"steps": steps}, **spec})["id"]


def test_the_list_follows_every_job_and_says_what_each_waits_for(page, service, tmp_path):
    page.goto("/ui/corpora")
    click(page, "Jobs")
    look(page, "jobs-empty", f"{service.url}/v1/jobs")
    first = held(service, tmp_path / "go", output="first")
    for _ in range(4):
        held(service, tmp_path / "go")
    service.call("POST", "/v1/jobs", {"corpus": "first", "profile": {}})
    states = page.locator("td .state")
    expect(states).to_have_text(["running"] * 3 + ["queued"] * 3)
    look(page, "jobs-unfinished", f"the corpus first, from job {first}", "free slot, with 3 running and 1 queued")
    page.get_by_label("Compare first").check()
    (tmp_path / "go").touch()
    expect(states).to_have_text(["succeeded"] * 6)
    expect(page.get_by_label("Compare first")).to_be_checked()


def test_a_job_is_followed_through_a_cancel_a_retry_and_a_restart(tmp_path, server_flags):
    data = tmp_path / "data"
    with serve(BINARY, data, *server_flags) as service:
        service.open("PUT", "/v1/corpora/web/files/a.txt", b"Some text.")
    server_flags += ["--listen", service.url.removeprefix("http://")]
    with browse(service) as page:
        with serve(BINARY, data, *server_flags):
            id = held(service, tmp_path / "go", profile={})
            page.goto(f"/ui/jobs/{id}")
            expect(page.locator("#status")).to_contain_text("clean: apply_steps")
            look(page, "job-running")
            service.call("POST", f"/v1/jobs/{id}/cancel")
            expect(page.locator("h1 .state")).to_have_text("canceled")
            look(page, "job-canceled", "canceled it on", "had reached clean", "Not done: clean, profile")
            retry = page.inner_text("#status pre")
            subprocess.run(["bash", "-c", f"TOKEN={service.token}; {retry} --fail --silent --noproxy '*'"], check=True)
            expect(page.locator("h1 .state")).to_have_text("running")
            log = page.inner_text("#log")
        expect(page.locator("#connection")).to_contain_text("does not answer")
        look(page, "job-without-server")
        (tmp_path / "go").touch()
        with serve(BINARY, data, *server_flags):
            expect(page.locator("h1 .state")).to_have_text("succeeded")
            expect(page.locator("#connection")).to_be_hidden()
            look(page, "job-succeeded", "Documents in", "Median characters")
            grown = page.inner_text("#log")
            assert grown.startswith(log) and grown != log and re.match(r"[\d-]{10} \d\d:\d\d:\d\d UTC ", grown)


def test_a_failed_job_says_why(page, service):
    spec = {"corpus": "web", "clean": {"steps": [{"length": {"min_chars": 100_000}}]}}
    page.goto(f"/ui/jobs/{service.call('POST', '/v1/jobs?wait=60', spec)['id']}")
    look(page, "job-failed", "no_documents", "It failed on", "Remove the cause first", "/retry")


def test_a_link_to_what_was_deleted_says_so(page, service, tmp_path):
    spec = {"corpus": "web", "output": "out", "clean": {}, "train": {"vocab_size": 280}, "pack": {}}
    old = service.run(**spec)["id"]
    page.goto(f"/ui/jobs/{old}")
    links = [page.get_by_role("link", name=f"Its {kind}").get_attribute("href") for kind in ("dataset", "corpus")]
    for kind in ("datasets", "corpora", "tokenizers"):
        service.call("DELETE", f"/v1/{kind}/out")
    new = service.run(**spec)["id"]
    expect(page.get_by_text("Deleted")).to_have_count(3)
    for link in links:
        page.goto(link)
        look(page, "deleted", "Deleted", "that name")

    for ledger in (tmp_path / "data/objects").glob("*/removed.json"):
        ledger.unlink()
    assert page.goto(f"/ui/jobs/{new}").status == 200
    look(page, "job-without-ledger", "removed documents cannot be shown", "Packing")
    click(page, "Its corpus")
    service.call("DELETE", f"/v1/jobs/{new}")
    service.call("DELETE", "/v1/corpora/web")
    page.reload()
    expect(page.get_by_text("Deleted")).to_have_count(2)


def test_jobs_with_long_names_are_told_apart_searched_and_paged(page, service, tmp_path):
    held(service, tmp_path / "go", output="slow", labels={"team": "<b>data</b>"})
    names = [f"fineweb-edu-2024-10-shard-{number:03}" for number in range(55)]
    for name in names:
        job = service.call("POST", "/v1/jobs", {"corpus": "slow", "output": name, "clean": {}})
        service.call("POST", f"/v1/jobs/{job['id']}/cancel")
    outputs = page.locator("td:first-child a:not(.label)")
    page.goto("/")
    look(page, "jobs")
    expect(outputs).to_have_text(["slow", *names[:5:-1]])
    click(page, "canceled")
    click(page, "Next page")
    expect(outputs).to_have_text(names[4::-1])
    click(page, "Previous page")
    submit(page, "Search", "SHARD-05")
    expect(outputs).to_have_text(names[:49:-1])
    click(page, "Back to all jobs")
    click(page, "team=<b>data</b>")
    expect(outputs).to_have_text(["slow"])
    (tmp_path / "go").touch()


def test_a_canceled_sign_in_gets_a_page_that_helps(tmp_path):
    with serve(BINARY, tmp_path, "--token", "the-full-token") as service, browse(service, signs_in=False) as page:
        # A wrong password is tried once, and then the browser shows the answer, as after a cancel.
        other = page.context.browser.new_page(http_credentials={"username": "anyone", "password": "wrong"})
        for path in ("/ui/corpora", "/v1/corpora/web/export"):
            assert other.goto(service.url + path).status == 401
            look(other, "sign-in", "Sign in", "read token")


def test_events_end_with_the_finished_job(service):
    job = service.call("POST", "/v1/jobs", {"corpus": "web", "clean": {}})
    with service.open("GET", f"/v1/jobs/{job['id']}/events") as stream:
        events = [json.loads(line[5:]) for line in stream if line.startswith(b"data:")]
    assert events[0]["finished_at"] is None and events[-1] == service.call("GET", f"/v1/jobs/{job['id']}")
