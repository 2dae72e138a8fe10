"""Real crawls give warcio's responses, and real pages their main content."""

import io
import json
import subprocess
from collections import Counter

import pytest
from conftest import BINARY, optional
from extraction import SCORES, is_held_out, ours, read_pages
from markdown_it import MarkdownIt
from warcio import ArchiveIterator, StatusAndHeaders, WARCWriter


def export(service, corpus):
    return [json.loads(line) for line in service.open("GET", f"/v1/corpora/{corpus}/export")]


def test_every_warc_gives_the_responses_that_warcio_finds(service):
    data = optional("TEST_DATA")
    paths = [*data.glob("format-warc/*.warc*"), data / "web-cc-whirlwind/whirlwind.warc.gz"]
    assert len(paths) >= 10
    for number, path in enumerate(paths):
        pages, others = [], Counter()
        for record in ArchiveIterator(io.BytesIO(path.read_bytes())):
            is_response = record.rec_type == "response"
            kind = record.http_headers["Content-Type"].split(";")[0] if is_response else record.rec_type
            if kind == "text/html":
                pages.append((record.rec_headers, record.content_stream().read()))
            else:
                others[kind] += 1

        assert service.upload(f"warc-{number}", path)["skipped"]["kinds"] == others, path
        for document, (headers, body) in zip(export(service, f"warc-{number}"), pages, strict=True):
            expected = [headers[f"WARC-{name}"] for name in ("Record-ID", "Target-URI", "Date")]
            assert [document["id"], document["url"], document["date"]] == expected
            # Decoders differ in how many U+FFFD they write for bad bytes, and in the byte after those.
            decodings = [body.decode(name, "replace") for name in ("utf-8-sig", "cp1251", "cp1252", "gb18030")]
            text = document["text"]
            assert text in decodings or ("\ufffd" in text and text.count("<") == body.count(b"<")), document["url"]


@pytest.mark.parametrize(("name", "least"), [("html-wcxb", 0.87), ("html-aeb", 0.95)])
def test_pages_of_sites_that_the_weights_never_saw(service, name, least):
    pages = list(filter(is_held_out, read_pages(optional("TEST_DATA"), name)))
    assert SCORES[name](list(zip(ours(service, name, pages), (page["gold"] for page in pages)))) >= least


def test_a_markdown_parser_finds_the_structure_of_the_page(service):
    prose = "Rivers carry *silt* to the sea, and drop it where the current slows down, as &lt;b&gt; shows."
    page = f"""<article><h1>Deltas</h1><p>{prose}<ol><li>First the sand settles.<pre>a\n  b</pre><li>Then the clay.</ol>
        <table><tr><th>River<th>Length<tr><td>Nile|Blue<td>6650</table><blockquote>{prose}</blockquote></article>"""
    service.open("PUT", "/v1/corpora/page/files/a.html", page.encode())
    service.run(corpus="page", output="markdown", clean={"steps": [{"extract": {"format": "markdown"}}]})
    html = MarkdownIt().enable("table").render(export(service, "markdown")[0]["text"])
    for part in ("<h1>Deltas</h1>", f"<p>{prose}</p>", "<code>a\n  b\n</code></pre>\n</li>", "<td>Nile|Blue</td>"):
        assert part in html
    assert html.count("<li>") == 2 and "<blockquote>" in html


def test_run_takes_a_crawl_and_a_list_as_files(tmp_path):
    pages = read_pages(optional("TEST_DATA"), "html-aeb")[:12]
    with (tmp_path / "a.warc.gz").open("wb") as file:
        writer = WARCWriter(file)
        for page in pages:
            headers = StatusAndHeaders("200 OK", [("Content-Type", "text/html; charset=utf-8")], "HTTP/1.1")
            body = io.BytesIO(page["html"].encode())
            writer.write_record(writer.create_warc_record(page["url"], "response", body, http_headers=headers))
    blocked = pages[0]["url"].split("/")[2]
    (tmp_path / "domains").write_text(blocked + "\n")

    def run(out, *flags, **clean):
        spec = json.dumps({"train": None, "pack": None, "clean": clean})
        subprocess.run([BINARY, "run", "a.warc.gz", "-o", out, "--spec", spec, *flags], cwd=tmp_path, check=True)
        return [list(map(json.loads, (tmp_path / out / name).open())) for name in ("corpus.jsonl", "removed.jsonl")]

    kept, removed = run("preset", "--preset", "crawl")
    assert len(kept) + len(removed) == len(pages) and all("</" not in page["text"] and page["title"] for page in kept)
    assert run("option", "--extract", "--preset", "web")[0] == kept
    assert run("list", steps=[{"url_filter": {"blocklist": "domains"}}])[1][0]["matched"] == blocked


@pytest.mark.parametrize("flags", [[], ["--extract"]])
def test_run_warns_before_it_packs_raw_html(tmp_path, flags):
    warc = optional("TEST_DATA", "format-warc/example.warc.gz")
    command = [BINARY, "run", warc, "--out", tmp_path / "out", "--spec", '{"train": {"vocab_size": 300}}', *flags]
    done = subprocess.run(command, check=True, capture_output=True, text=True)
    assert ("raw HTML" in done.stderr) == (not flags)
