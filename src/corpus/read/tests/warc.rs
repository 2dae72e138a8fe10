//! WARC, and the option `extract`.

use std::io::Write;

use flate2::Compression;
use flate2::write::{DeflateEncoder, ZlibEncoder};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use serde_json::json;

use super::write::{COMPRESSIONS, compress, warc};
use super::*;
use crate::testing::{seeded, tricky_text};

const HTML: &str = "Content-Type: text/html; charset=UTF-8\r\n";
const PAGE: &str = "<title>Rain</title><p>It rained all day, and so we stayed at home.";

fn response(status: u16, headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status} Reason\r\n{headers}\r\n");
    let fields = "WARC-Target-URI: <http://a.org/>\r\nWARC-Date: 2024-01-02T03:04:05Z\r\n";
    warc("response", fields, [head.as_bytes(), body.as_ref()].concat())
}

fn chunked(body: &[u8], size: usize) -> Vec<u8> {
    let chunk =
        |data: &[u8]| [format!("{:X};a=b\r\n", data.len()).as_bytes(), data, b"\r\n"].concat();
    body.chunks(size).chain([&[][..]]).flat_map(chunk).collect()
}

/// Returns the value of `Content-Encoding`, and the body in that coding.
fn encoded(coding: &str, body: &[u8]) -> (&'static str, Vec<u8>) {
    let mut bytes = Vec::new();
    let (name, written) = match coding {
        "gz" => return ("GZIP", compress("gz", body)),
        "zst" => return ("zstd", compress("zst", body)),
        "zlib" => ("deflate", ZlibEncoder::new(&mut bytes, Compression::fast()).write_all(body)),
        "raw" => ("deflate", DeflateEncoder::new(&mut bytes, Compression::fast()).write_all(body)),
        // This is one uncompressed block, and then the last, empty one.
        "br" => {
            let header = (((body.len() as u32 - 1) << 4) | 1 << 20).to_le_bytes();
            return ("br", [&header[..3], body, &[3]].concat());
        }
        _ => return ("identity", body.into()),
    };
    written.unwrap();
    (name, bytes)
}

#[test]
fn pages_are_documents_and_all_else_is_counted_by_kind() {
    let video = vec![b'v'; 3 << 20];
    let file = [
        warc("warcinfo", "", "software: a crawler\r\n"),
        warc("request", "WARC-Target-URI: http://a.org/\r\n", "GET / HTTP/1.1\r\n\r\n"),
        response(200, HTML, PAGE),
        response(404, HTML, PAGE),
        response(200, "content-type: Video/MP4\r\n", video),
        response(200, HTML, ""),
        response(200, HTML, b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01"),
        response(200, "", "no type"),
        warc("response", "", "20240102 a.org. IN A 10.0.0.1"),
        warc("revisit", "", ""),
    ];
    let read = read("crawl", file.concat());
    assert_eq!((read.report.format, &read.texts[..]), (Format::Warc, &[PAGE.to_owned()][..]));
    let meta = json!({"url": "http://a.org/", "date": "2024-01-02T03:04:05Z",
                      "content_type": "text/html; charset=UTF-8"});
    assert_eq!(read.metas, [meta]);
    let Skipped { count, examples, kinds } = read.report.skipped;
    let expected = json!({"binary": 1, "empty": 1, "not_http": 1, "request": 1, "revisit": 1,
                          "status_404": 1, "unknown_type": 1, "video/mp4": 1, "warcinfo": 1});
    assert_eq!((count, json!(kinds)), (9, expected));
    assert_eq!(examples[0].reason, "`http://a.org/` gave no page: status_404");

    let without_pages = super::read("a.warc?strict=1", file[..2].concat());
    assert!(without_pages.report.warnings[0].contains("only `request` (1), `warcinfo` (1)"));
}

#[test]
fn a_page_is_decoded_by_its_own_charset() {
    let page = "<p>Сегодня ожидается снег.";
    let bytes = encoding_rs::KOI8_R.encode(page).0;
    let headers = "Content-Type: text/html;\r\n  charset=\"KOI8-R\"\r\n";
    assert_eq!(read("a.warc", response(200, headers, &bytes)).texts, [page]);
    assert_eq!(read("a.warc?encoding=koi8-r", response(200, HTML, &bytes)).texts, [page]);
    read("a.warc", response(200, HTML, &bytes)).assert_notes(&[], &["U+FFFD"]);
    let saved = [b"<meta charset=koi8-r>", &*bytes].concat();
    assert!(read("saved.html", saved).texts[0].ends_with(page));
}

#[test]
fn a_truncated_page_is_kept_and_says_so() {
    let page: String = (0..2000).map(|number| format!("<p>{number}")).collect();
    let gzip = compress("gz", page.as_bytes());
    let chunks = chunked(page.as_bytes(), 100);
    let whole = response(200, HTML, &page);
    for file in [
        response(200, &format!("{HTML}Content-Encoding: gzip\r\n"), &gzip[..gzip.len() / 2]),
        response(200, &format!("{HTML}Transfer-Encoding: chunked\r\n"), &chunks[..5000]),
        whole[..5000].into(),
    ] {
        let read = read("a.warc", file);
        assert!(page.starts_with(&read.texts[0]) && read.texts[0].len() > 1000);
        assert_eq!(read.metas[0]["truncated"], "unspecified");
    }
}

#[test]
fn a_body_that_is_damaged_or_too_large_costs_one_record() {
    let bomb = compress("zst", &vec![b' '; 65 << 20]);
    let file = [
        response(200, &format!("{HTML}Content-Encoding: zstd\r\n"), bomb),
        response(200, &format!("{HTML}Content-Encoding: gzip\r\n"), b"\x1f\x8b\xff\xff"),
        response(200, HTML, PAGE).repeat(2),
    ];
    let read = read("a.warc", file.concat());
    assert_eq!(read.texts, [PAGE, PAGE]);
    read.assert_notes(&[":1 its body is over 64 MiB", ":2 its `gzip` body is damaged"], &[]);
}

#[test]
fn extract_stores_the_main_content_from_any_format() {
    let text = "It rained all day, and so we stayed at home.";
    let file = [response(200, HTML, PAGE), response(200, HTML, "<script>go()</script>")];
    let crawl = read("a.warc?extract=true", file.concat());
    assert_eq!(
        (&crawl.texts[..], &crawl.metas[0]["title"]),
        (&[text.to_owned()][..], &json!("Rain"))
    );
    crawl.assert_notes(&[":2 `http://a.org/` gave no text: no_content"], &[]);

    let lines = [json!({"text": PAGE, "title": "Old"}), json!({"text": "plain\n  text"})];
    let records = read("a.jsonl?extract=true", format!("{}\n{}\n", lines[0], lines[1]));
    assert_eq!(records.texts, [text, "plain\n  text"]);
    assert_eq!(records.metas[0], json!({"source_title": "Old", "title": "Rain"}));
    records.assert_notes(&[], &["1 of 2 documents are not HTML"]);
}

/// Generates a page, and a response that carries it in some coding or only claims to.
fn page_and_response() -> impl Strategy<Value = (String, Vec<u8>)> {
    let codings = select(&["", "gz", "zst", "zlib", "raw", "br"][..]);
    let tricky = select(&["", "\r\n\r\n", "\r\n\r\nWARC/1.0\r\n", "\r\n0\r\n\r\n"][..]);
    let parts = (tricky_text(30), tricky, codings, prop::option::of(1..40usize), any::<bool>());
    parts.prop_map(|(text, tricky, coding, chunk_size, is_decoded)| {
        let page = format!("<!doctype html>{:60}{}{tricky}", "", text.replace('\0', ""));
        let (name, mut body) = encoded(coding, page.as_bytes());
        let mut headers = format!("{HTML}Content-Encoding: {name}\r\n");
        if let Some(size) = chunk_size {
            headers += "Transfer-Encoding: chunked\r\n";
            body = chunked(&body, size);
        }
        let response = response(200, &headers, if is_decoded { page.as_bytes() } else { &body });
        (page, response)
    })
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn every_page_comes_back_whatever_its_coding(
        pages in prop::collection::vec(page_and_response(), 1..5),
        compression in select(&COMPRESSIONS[..]),
    ) {
        let file: Vec<_> = pages.iter().flat_map(|(_, record)| compress(compression, record)).collect();
        let read = read("a.warc", file);
        prop_assert!(read.texts.iter().eq(pages.iter().map(|(page, _)| page)), "{:?}", read);
        read.assert_notes(&[], &[]);
    }

    #[test]
    fn a_damaged_file_is_refused_or_accounts_for_its_records(
        pages in prop::collection::vec(page_and_response(), 3),
        at in any::<Index>(),
        byte in any::<u8>(),
    ) {
        let mut file: Vec<_> = pages.into_iter().flat_map(|(_, record)| record).collect();
        *at.get_mut(&mut file) = byte;
        match try_read("a.warc", file) {
            Err(error) => prop_assert_eq!(error.code, Code::UnreadableFile),
            Ok(read) => {
                let records = read.texts.len() as u64 + read.report.skipped.count;
                prop_assert!(records == 3 || !read.report.warnings.is_empty(), "{:?}", read);
            }
        }
    }
}
