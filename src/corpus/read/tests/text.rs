//! Plain text and WET.

use serde_json::json;

use super::write::warc;
use super::*;
use crate::corpus::MAX_DOCUMENT_BYTES;

#[test]
fn a_file_is_cut_as_asked_and_ids_name_the_first_line() {
    let body = "\u{feff}\r\n  one\r\ntwo\r\n \r\n\r\n\u{feff}three---four\r\n---\r\n";
    for (query, texts, lines) in [
        ("", &["\n  one\ntwo\n \n\nthree---four\n---\n"][..], &[1][..]),
        ("documents=line", &["  one", "two", "three---four", "---"], &[2, 3, 6, 7]),
        ("documents=paragraph", &["  one\ntwo", "three---four\n---"], &[2, 6]),
        ("separator=---", &["  one\ntwo\n \n\nthree", "four"], &[2, 6]),
    ] {
        let read = read(&format!("a.txt?{query}"), body);
        assert_eq!(read.texts, texts);
        assert_eq!(read.ids, lines.iter().map(|line| format!("a.txt:{line}")).collect::<Vec<_>>());
        read.assert_notes(&[], &[]);
    }
    read("a.txt?separator=\\n\\n", body).assert_notes(&[], &["%0A"]);
}

#[test]
fn the_encoding_is_never_guessed() {
    let body = b"one\ntwo\ncaf\xe9\n";
    assert_refused("a.txt", body, "line 3: byte 12 (0xe9) is not UTF-8");
    read("a.txt?documents=line", body).assert_notes(&[":3 byte 4"], &[]);
    assert_eq!(read("a.txt?encoding=latin-1", body).texts, ["one\ntwo\ncafé\n"]);
    read("a.txt?encoding=shift_jis", body).assert_notes(&[], &["U+FFFD"]);
}

#[test]
fn what_is_not_text_is_named() {
    assert_refused("a.pdf", "%PDF-1.7\n", "PDF");
    assert_refused("a.png", b"\x89PNG\r\n\x1a\n\0\0", "binary");
    assert_refused("a.xlsx", write::zip(&[("[Content_Types].xml", "<Types/>")]), "Office");
    assert_refused("a.parquet", "version https://git-lfs.github.com/spec/v1\n", "as its name says");
    assert_refused("a.txt.gz", "<html>404</html>\0", "binary");
    assert_eq!(read("a.txt?format=text", "a\0b").texts, ["a\0b"]);
}

#[test]
fn text_over_the_limit_is_cut_at_line_ends_and_none_is_lost() {
    let line = "é".repeat(4999) + "\n";
    for (body, first_length) in [
        (line.repeat(7000), MAX_DOCUMENT_BYTES / line.len() * line.len()),
        ("€".repeat(23 << 20), MAX_DOCUMENT_BYTES - 1),
    ] {
        let read = read("a.txt", &body);
        assert!(
            read.texts.len() == 2
                && read.texts[0].len() == first_length
                && read.texts.concat() == body
        );
        read.assert_notes(&[], &["64 MiB"]);
    }
}

#[test]
fn wet_keeps_its_headers_and_survives_editing() {
    let headers = "WARC-Target-URI: https://example.org/a\r\nWARC-Record-ID: <urn:1>\r\n\
         WARC-Block-Digest: sha1:X\r\n";
    let body = [
        warc("warcinfo", "", "isPartOf: a crawl\r\n"),
        warc("conversion", headers, "one\r\ntwo"),
        warc("conversion", "", "three"),
    ]
    .concat();
    let read = read("a.txt", &body);
    assert_eq!(
        (read.texts, read.ids),
        (vec!["one\r\ntwo".into(), "three".into()], vec!["<urn:1>".into(), "a.txt:3".into()])
    );
    assert_eq!(
        read.metas[0],
        json!({"url": "https://example.org/a", "WARC-Block-Digest": "sha1:X"})
    );

    let edited = super::read(
        "a.txt",
        String::from_utf8(body.clone())
            .unwrap()
            .replace("\r\n", "\n")
            .replace("one", "1")
            .replace("three", "and three"),
    );
    assert_eq!(edited.texts, ["1\ntwo", "and three"]);
    edited.assert_notes(&[], &["`Content-Length`"]);
    assert_refused("a.wet", &body[..body.len() - 6], "cut short");
    assert_refused(
        "a.warc?format=wet",
        [warc("warcinfo", "", ""), warc("request", "", "GET /")].concat(),
        "`format=warc`",
    );
}
