//! Past a limit, the answer is a clear refusal, and nothing is stored.

use std::io::{Read, Write, read_to_string};

use serde_json::json;

use crate::support::text::{documents, gzip, slow_wordpiece, wordpiece};
use crate::support::{Hold, Server, eventually};

#[test]
fn a_file_is_bounded_as_sent_and_decompressed() {
    let server = Server::with(&["--max-file-size", "1MiB"]);
    let large = "some words\n".repeat(100_000);
    let path = "/v1/corpora/web/files/a.txt";
    server.put(path, large.clone()).problem(413, "too_large", "--max-file-size");
    server.put(path, gzip(&large)).problem(413, "too_large", "--max-file-size");
    let announced = server.connect(&format!(
        "PUT {path} HTTP/1.1\r\nExpect: 100-continue\r\nConnection: close\r\n\
         Content-Length: 2000000\r\n\r\n"
    ));
    assert!(read_to_string(announced).unwrap().starts_with("HTTP/1.1 413"));
    let chunked = reqwest::blocking::Body::new(std::io::Cursor::new(large.clone()));
    server.request("PUT", path, &[], chunked).problem(413, "too_large", "--max-file-size");
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    zip.start_file("a.txt", zip::write::SimpleFileOptions::default()).unwrap();
    zip.write_all(large.as_bytes()).unwrap();
    server.put("/v1/corpora/web/files/a.zip", zip.finish().unwrap().into_inner()).problem(
        413,
        "too_large",
        "--max-file-size",
    );
    assert!(server.stored_files().is_empty());
    server.put(path, gzip(&large[..1_000_000])).expect(201);
}

#[test]
fn a_file_that_grows_without_end_is_refused() {
    let server = Server::start();
    let record = format!("{}\n", json!({"text": "a".repeat(1 << 20)}));
    let terabyte = zstd::encode_all(record.repeat(16).as_bytes(), 1).unwrap().repeat(1 << 10);
    let twice = zstd::encode_all(&terabyte[..], 1).unwrap().repeat(64);
    server.put("/v1/corpora/web/files/a.jsonl.zst", twice).problem(413, "too_large", "500 times");
    assert!(server.stored_files().is_empty());
}

#[test]
fn deep_json_is_refused_in_a_request_and_harmless_in_a_document() {
    let server = Server::start();
    let deep = format!("{}1{}", "{\"a\":[".repeat(50_000), "]}".repeat(50_000));
    server.request("POST", "/v1/jobs", &[], deep.clone()).problem(413, "too_large", "nested");
    server.put("/v1/tokenizers/t", deep.clone()).problem(422, "invalid_tokenizer", "");
    let file = format!("{{\"text\": \"deep\", \"meta\": {deep}}}\n{{\"text\": \"flat\"}}\n");
    for name in ["a.jsonl", "b.json", "c"] {
        let uploaded =
            server.put(&format!("/v1/corpora/web/files/{name}"), file.clone()).expect(201);
        assert_eq!(
            uploaded["documents"].as_u64().unwrap()
                + uploaded["skipped"]["count"].as_u64().unwrap(),
            2,
            "{name}"
        );
    }
    for route in ["documents", "export", "export?format=parquet"] {
        assert_eq!(server.get(&format!("/v1/corpora/web/{route}")).status, 200);
    }
    server
        .run(json!({"corpus": "web", "train": {"holdout": 0}, "evaluate": {"group_by": "meta.a"}}));
}

#[test]
fn encode_and_decode_are_bounded() {
    let server = Server::start();
    server.upload("web", &["a".repeat(4096)]);
    server.run(json!({"corpus": "web", "output": "t", "train": {"holdout": 0}}));
    server.put("/v1/tokenizers/bert", slow_wordpiece().to_string()).expect(201);
    let post = |path: &str, body| server.post(&format!("/v1/tokenizers/{path}"), body);
    post("t/encode", json!({"texts": vec![""; 100_001]})).problem(
        413,
        "too_large",
        "limit is 100000",
    );
    let long = "a ".repeat(3 << 20);
    post("t/encode", json!({"texts": [long], "offsets": true})).problem(
        413,
        "too_large",
        "offsets",
    );
    post("bert/encode", json!({"texts": [long]})).problem(413, "too_large", "one text");
    let longest = server.encode("t", &["a".repeat(4096)]).concat();
    post("t/decode", json!({"ids": [longest.repeat(70_000)]})).problem(
        413,
        "too_large",
        "bytes of text",
    );
}

#[test]
fn a_costly_regex_gives_up_in_a_spec_and_in_an_imported_file() {
    let server = Server::start();
    let text = format!("{}!", "a".repeat(100_000));
    server.upload("web", &[&text]);
    // The first is exponential in one match, the second is quadratic in one search, and the third
    // is quadratic over many searches.
    for (index, regex) in
        ["(a|aa)+(?![a!])", "(?:a|b)*(?![a!])", "(?:a|b)*(?![a!])|a"].into_iter().enumerate()
    {
        let train = json!({"pre_tokenizer": {"regex": regex}, "holdout": 0});
        let job = server.ended(&server.submit(json!({"corpus": "web", "train": train})), "failed");
        assert!(job["error"]["detail"].as_str().unwrap().contains("backtracks less"), "{job}");
        let mut file = wordpiece();
        file["normalizer"] = json!({
            "type": "Sequence",
            "normalizers": [{"type": "Replace", "pattern": {"Regex": regex}, "content": ""}],
        });
        server.put(&format!("/v1/tokenizers/t{index}"), file.to_string()).expect(201);
        server.post(&format!("/v1/tokenizers/t{index}/encode"), json!({"texts": [text]})).problem(
            422,
            "invalid_tokenizer",
            "backtracks less",
        );
    }
    let spec = json!({"corpus": "web", "train": {"pre_tokenizer": {"regex": "a".repeat(70_000)}}});
    server.post("/v1/jobs", spec).problem(422, "invalid_request", "65536 bytes");
}

#[test]
fn a_full_queue_is_busy_but_answers_a_known_key() {
    let server = Server::with(&["--max-queue", "1"]);
    server.upload("web", &documents(1_000_000));
    let _hold = Hold::last_shard(&server);
    server.under_way(&server.submit(json!({"corpus": "web", "output": "first", "clean": {}})));
    let submit = |key| {
        server.request(
            "POST",
            "/v1/jobs",
            &[("idempotency-key", key)],
            json!({"corpus": "first", "clean": {}}).to_string(),
        )
    };
    let queued = submit("a").expect(202);
    let refused = submit("b");
    assert_eq!(refused.problem(429, "busy", "--max-queue")["retryable"], true);
    assert_eq!(
        (refused.header("retry-after"), &submit("a").expect(202)["id"]),
        ("5", &queued["id"])
    );
}

#[test]
fn uploads_are_bounded() {
    let server = Server::with(&["--max-uploads", "1"]);
    let upload = server.begin_upload("slow");
    server.put("/v1/corpora/web/files/a.txt", "text").problem(429, "busy", "--max-uploads");
    drop(upload);
    eventually("the slot to be free", || {
        (server.put("/v1/corpora/web/files/a.txt", "text").status == 201).then_some(())
    });
}

#[test]
fn a_body_without_a_length_is_bounded_too() {
    let server = Server::with(&["--api-memory", "16MiB"]);
    let chunked = |bytes| {
        let body = reqwest::blocking::Body::new(std::io::repeat(b' ').take(bytes));
        server.request("POST", "/v1/jobs", &[], body)
    };
    chunked(1000).problem(400, "malformed_request", "JSON");
    chunked(8 << 20).problem(413, "too_large", "--api-memory");
}

#[test]
fn the_file_size_counts_each_byte_of_a_file_once() {
    let server = Server::with(&["--max-file-size", "1MiB"]);
    let put =
        |name: &str, bytes: Vec<u8>| server.put(&format!("/v1/corpora/web/files/{name}"), bytes);
    // With their ids, these lines take several times as much in a shard.
    put("lines.txt?documents=line", "a b\n".repeat(150_000).into()).expect(201);
    let mut random = fastrand::Rng::with_seed(0);
    let text: String = std::iter::repeat_with(|| random.alphanumeric()).take(900_000).collect();
    put("twice.gz", gzip(gzip(&text))).expect(201);
    put("over.gz", gzip(&text.repeat(2).to_lowercase().as_bytes()[..1_100_000])).problem(
        413,
        "too_large",
        "--max-file-size",
    );
}

#[test]
fn a_stalled_caller_is_cut_off_and_a_waiting_one_is_not() {
    let server = Server::with(&["--stall-seconds", "1"]);
    server.upload("web", &vec!["some words ".repeat(100_000); 30]);
    let mut download =
        server.connect("GET /v1/corpora/web/export HTTP/1.1\r\nHost: localhost\r\n\r\n");
    let head = server.connect("GET /healthz HTT");
    let body = server.begin_upload("slow");
    assert!(!read_to_string(head).unwrap().contains("200"));
    assert!(read_to_string(body).unwrap().contains("nothing was stored"));

    server.upload("held", &["text"]);
    let _hold = Hold::last_shard(&server);
    server.post("/v1/jobs?wait=4", json!({"corpus": "held", "clean": {}})).expect(202);
    let mut received = Vec::new();
    let _ = download.read_to_end(&mut received);
    assert!(received.len() < 30_000_000);
}
