"""Drives headless Chromium. With TEST_SCREENSHOTS, each page that is looked at is saved in that folder."""

import os
import shutil
from contextlib import contextmanager
from pathlib import Path

from conftest import new_database
from playwright.sync_api import sync_playwright

SETUPS = ["sqlite", "postgres-with-tokens"]
WIDTHS = {"narrow": 390, "wide": 1280}
MARKUP = '<script>document.title = "ran"</script><img src=x onerror="alert(1)"></svg></pre>'
READ_TOKEN = "the-read-token"


def flags(setup):
    return [] if setup == "sqlite" else [*new_database(), "--token", "the-full-token", "--read-token", READ_TOKEN]


@contextmanager
def browse(service, signs_in=True):
    """Any error of a script, any dialog, and any request elsewhere fails the test."""
    faults = []
    credentials = {"username": "anyone", "password": READ_TOKEN} if signs_in else None
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(base_url=service.url, http_credentials=credentials)
        page.on(
            "console", lambda note: note.type == "error" and "Failed to load" not in note.text and faults.append(note)
        )
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: faults.append(dialog.message))
        page.on("request", lambda sent: sent.url.startswith((service.url, "file:")) or faults.append(sent.url))
        yield page
        browser.close()
    assert not faults


def look(page, name, *texts):
    """Checks that the page shows `texts` at each width, without scrolling sideways."""
    assert page.title().endswith("corpusmill") and page.locator("img").count() == 0
    for label, width in WIDTHS.items():
        page.set_viewport_size({"width": width, "height": 800})
        if folder := os.environ.get("TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{label}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, f"{name} scrolls sideways"
        shown = " ".join(page.locator("main").inner_text().split())
        assert not [text for text in texts if text not in shown], shown[:3000]


def click(page, name, role="link"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def submit(page, label, value):
    page.get_by_label(label).fill(value)
    with page.expect_navigation():
        page.get_by_label(label).press("Enter")
