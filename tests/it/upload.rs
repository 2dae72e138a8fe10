//! Reading JSONL as people really have it.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::text::{documents, gzip, jsonl};
use crate::support::{Server, eventually};

const FILE: &str = "/v1/corpora/web/files/a.jsonl";

fn numbered(count: usize) -> String {
    jsonl((1..=count).map(|n| json!({"id": n, "text": format!("text {n} é 😀"), "n": n})))
}

#[test]
fn every_way_of_saving_a_file_gives_the_same_documents() {
    let server = Server::start();
    let clean = numbered(9000);
    let (head, tail) = clean.split_at(clean.find("{\"id\":4000").unwrap());
    let zstd = |text: &str| zstd::encode_all(text.as_bytes(), 1).unwrap();
    let mut long = zstd::Encoder::new(Vec::new(), 1).unwrap();
    long.window_log(28).and_then(|()| long.write_all(clean.as_bytes())).unwrap();
    let utf16 = |to_bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}").encode_utf16().flat_map(to_bytes).collect()
    };
    let forms: Vec<(&str, Vec<u8>)> = vec![
        ("clean", clean.clone().into()),
        ("bom", format!("\u{feff}{clean}").into()),
        ("utf16le", utf16(u16::to_le_bytes)),
        ("utf16be", utf16(u16::to_be_bytes)),
        ("crlf", clean.replace('\n', "\r\n").into()),
        ("cr", clean.replace('\n', "\r").into()),
        ("blank-lines", format!("\n \n{}", clean.replace('\n', "\n\t\n")).into()),
        ("no-final-newline", clean.trim_end().into()),
        ("joined-by-cat", format!("{}\u{feff}{tail}", head.trim_end()).into()),
        ("capitals", clean.replace("\"text\"", "\"Text\"").replace("\"id\"", "\"ID\"").into()),
        ("content", clean.replace("\"text\"", "\"content\"").into()),
        ("contents", clean.replace("\"text\"", "\"contents\"").into()),
        ("escaped", clean.replace('é', "\\u00e9").replace('😀', "\\ud83d\\uDE00").into()),
        ("gzip", gzip(&clean)),
        ("two-gzip-members", [gzip(head), gzip(tail)].concat()),
        ("two-zstd-frames", [zstd(head), zstd(tail)].concat()),
        ("pzstd", [&b"\x50\x2a\x4d\x18\x01\0\0\0x"[..], &zstd(&clean)].concat()),
        ("zstd-long", long.finish().unwrap()),
    ];
    for (form, bytes) in forms {
        let file = server.put(&format!("/v1/corpora/{form}/files/a.json.gz"), bytes).expect(201);
        assert_eq!(
            (&file["documents"], &file["skipped"]["count"], &file["warnings"]),
            (&json!(9000), &json!(0), &json!([])),
            "{form}"
        );
        let fingerprint = |corpus: &str| {
            server.get(&format!("/v1/corpora/{corpus}")).expect(200)["fingerprint"].take()
        };
        assert_eq!(fingerprint(form), fingerprint("clean"), "{form}");
    }
    assert_eq!(
        server.texts("clean"),
        (1..=9000).map(|n| format!("text {n} é 😀")).collect::<Vec<_>>()
    );
}

#[test]
fn a_bad_line_costs_that_line_and_is_reported_with_its_number() {
    let server = Server::start();
    let bad: [(&[u8], &str); 7] = [
        (b"{\"text\": \"caf\xe9\"}", "`encoding`"),
        (b"[1]", "not a JSON object"),
        (b"{\"text\": \"cut sho", "cut short"),
        (b"{\"text\": null}", "null, not a string"),
        (b"{\"body\": \"x\"}", "`body`"),
        (b"{'text': 'x'}", "not valid JSON"),
        (b"{\"text\": 5}", "5, not a string"),
    ];
    let good = numbered(2000).replace('\n', "\r\n");
    let body: Vec<u8> =
        bad.iter().flat_map(|(line, _)| [good.as_bytes(), line, b"\n"].concat()).collect();
    let file = server.put(FILE, body.clone()).expect(201);
    assert_eq!((&file["documents"], &file["skipped"]["count"]), (&json!(14_000), &json!(7)));
    for (index, (_, reason)) in bad.iter().enumerate() {
        let example = &file["skipped"]["examples"][index];
        assert!(
            example["line"] == 2001 * (index + 1)
                && example["reason"].as_str().unwrap().contains(reason),
            "{example}"
        );
    }
    assert_eq!(server.get(FILE).expect(200), file);
    server.put("/v1/corpora/web/files/b?strict=True", body).problem(
        422,
        "unreadable_file",
        "line 2001",
    );
}

#[test]
fn what_python_writes_is_kept() {
    let server = Server::start();
    let body = "{\"text\": \"a\\ud83d b\\\\ud83d NaN\", \"score\": NaN, \
                \"m\": {\"x\": [-Infinity, \"\\udc00\"]}}\n\
                {\"text\": \"a\u{2028}b\u{85}c\"}\n";
    let file = server.put(FILE, body).expect(201);
    assert!(file["warnings"][0].as_str().unwrap().contains("In 1 of 2 documents"), "{file}");
    let documents = server.all("/v1/corpora/web/documents");
    assert_eq!(documents[0]["text"], "a\u{fffd} b\\ud83d NaN");
    assert_eq!(documents[0]["meta"], json!({"score": null, "m": {"x": [null, "\u{fffd}"]}}));
    assert_eq!(
        documents[1],
        json!({"position": 1, "id": "a.jsonl:2", "text": "a\u{2028}b\u{85}c", "meta": {}})
    );
}

#[test]
fn fields_and_the_encoding_can_be_named() {
    let server = Server::start();
    let body = b"{\"id\": 1, \"text\": \"title\", \
                 \"doc\": {\"body\": \"caf\xe9\", \"lang\": \"fr\"}, \"url\": \"u\"}\n";
    server
        .put(&format!("{FILE}?text_field=doc.body&id_field=url&encoding=latin1"), body)
        .expect(201);
    let exported = server.get("/v1/corpora/web/export").expect(200);
    assert_eq!(
        exported,
        json!({
            "id": "u",
            "text": "café",
            "source_id": 1,
            "source_text": "title",
            "doc": {"lang": "fr"},
        })
    );
    server.put("/v1/corpora/web/files/b?encoding=klingon", body).problem(
        422,
        "invalid_request",
        "klingon",
    );
    server.put("/v1/corpora/web/files/b?txt_field=x", body).problem(
        422,
        "invalid_request",
        "txt_field",
    );
    let file = server
        .put("/v1/corpora/web/files/b?id_field=key", "{\"text\": \"a\"}\n{\"content\": \"b\"}")
        .expect(201);
    let warnings = file["warnings"].to_string();
    assert!(
        warnings.contains("different fields")
            && warnings.contains("2 of 2 documents have no id in `key`"),
        "{warnings}"
    );
}

#[test]
fn an_unreadable_file_is_refused_whole() {
    let server = Server::start();
    let text = jsonl(documents(2_000_000).iter().map(|text| json!({"text": text})));
    let half = |bytes: Vec<u8>| bytes[..bytes.len() / 2].to_vec();
    let mut flipped = gzip(&text);
    let checksum = flipped.len() - 6;
    flipped[checksum] ^= 1;
    for (bytes, cause) in [
        (half(gzip(&text)), "cut short"),
        (half(zstd::encode_all(text.as_bytes(), 1).unwrap()), "cut short"),
        (flipped, "damaged"),
        (
            text.replace("{\"text\"", "{\"url\":0,\"body\"").into(),
            "(its fields: `url`, `body`); name the one with the text in `text_field`",
        ),
    ] {
        server.put(FILE, bytes).problem(422, "unreadable_file", cause);
        assert_eq!(server.stored_files().len(), 0);
        server.get("/v1/corpora/web").problem(404, "not_found", "web");
    }
    server
        .request("PUT", FILE, &[("content-type", "multipart/form-data; boundary=x")], text.clone())
        .problem(400, "malformed_request", "curl -T");
    server.put(FILE, text).expect(201);
}

#[test]
fn a_dropped_connection_stores_nothing() {
    let server = Server::start();
    let body = numbered(30_000);
    let mut stream =
        std::net::TcpStream::connect(server.url.trim_start_matches("http://")).unwrap();
    write!(
        stream,
        "PUT {FILE} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {}\r\n\r\n{body}",
        body.len() + 1
    )
    .unwrap();
    eventually("a shard to be written", || server.stored_files().pop());
    drop(stream);
    eventually("the shards to be removed", || server.stored_files().is_empty().then_some(()));
    assert_eq!(server.all("/v1/corpora"), [] as [Value; 0]);
    assert_eq!(server.put(FILE, body).expect(201)["documents"], 30_000);
}

#[test]
fn a_document_over_the_limit_is_skipped() {
    let server = Server::start();
    let body =
        format!("{}{{\"text\": \"{}\"}}\n{}", numbered(1), "a".repeat((64 << 20) + 1), numbered(1));
    let file = server.put(FILE, body).expect(201);
    assert_eq!(
        (&file["documents"], &file["skipped"]["examples"][0]["line"]),
        (&json!(2), &json!(2))
    );
    assert!(file["skipped"].to_string().contains("64 MiB"));
}

#[test]
fn a_file_is_immutable_and_sending_it_again_is_harmless() {
    let server = Server::start();
    let body = numbered(3);
    let replies = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| server.put(FILE, body.clone())))
            .map(|thread| thread.join().unwrap())
    });
    let mut statuses = replies.each_ref().map(|reply| reply.status);
    statuses.sort();
    assert_eq!(statuses, [200, 200, 200, 201]);
    let file = server.put(FILE, body.clone()).expect(200);
    assert_eq!(
        (&file["sha256"], &file["bytes"]),
        (&json!(corpusmill::internal::sha256(body.as_bytes())), &json!(body.len()))
    );
    server.put(&format!("{FILE}?format=jsonl"), body.clone()).expect(200);
    server.put(FILE, numbered(4)).problem(409, "immutable", "other bytes");
    server.put(&format!("{FILE}?id_field=n"), body).problem(409, "immutable", "options");
    assert_eq!(server.stored_files().len(), 2);
}
