//! From a WARC file to text: `extract`, `url_filter`, and `exact_dedup` by address.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::text::{documents, gzip, jsonl};
use crate::support::{Server, eventually};

const PROSE: &str = "The river rose during the night, and by morning the fields were under water.";

fn record(url: &str, content: &str) -> Vec<u8> {
    let block = format!(
        "HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n<title>A page</title>\
         <nav><a href=/>Home</a></nav><main>{content}</main>"
    );
    gzip(format!(
        "WARC/1.1\r\nWARC-Type: response\r\nWARC-Target-URI: {url}\r\nContent-Length: {}\r\n\r\n\
         {block}\r\n\r\n",
        block.len()
    ))
}

fn upload_list(server: &Server, name: &str, lines: &str) {
    server.put(&format!("/v1/corpora/{name}/files/domains?documents=line"), lines).expect(201);
}

fn removed(server: &Server, corpus: &str) -> Value {
    let removals = server.all(&format!("/v1/corpora/{corpus}/removed"));
    removals
        .iter()
        .map(|entry| json!([entry["position"], entry["reason"], entry["matched"]]))
        .collect()
}

#[test]
fn a_crawl_is_filtered_deduplicated_and_extracted_with_a_reason_for_each_loss() {
    let server = Server::start();
    let content = format!("<p>{PROSE} 10<sup>6</sup>");
    let file = [
        record("https://good.org/a", &content),
        record("https://WWW.xn--bcher-kva.de/", &content),
        record("https://good.org/ads/1", &content),
        record("https://good.org/casino-tips", &content),
        record("https://good.org/a", "<p>An older copy of the same page, with other words."),
        record("https://good.org/menu", ""),
    ];
    server.put("/v1/corpora/raw/files/a.warc.gz", file.concat()).expect(201);
    upload_list(&server, "bad", "Bücher.de\ngood.org/ads\nnot an entry\n");
    let clean = json!({"steps": [
        {"url_filter": {"blocklist": "bad", "words": ["casino"]}},
        {"exact_dedup": {"key": "url"}},
        {"extract": {}},
    ]});
    let job = server.run(json!({"corpus": "raw", "output": "out", "clean": clean}));

    let text = format!("{PROSE} 10^6");
    assert_eq!(server.texts("out"), [&*text]);
    assert_eq!(server.all("/v1/corpora/out/documents")[0]["meta"]["title"], "A page");
    let expected = json!([
        [1, "blocked_domain", "Bücher.de"],
        [2, "blocked_url", "good.org/ads"],
        [3, "blocked_word", "casino"],
        [4, "duplicate", null],
        [5, "no_content", null],
    ]);
    assert_eq!(removed(&server, "out"), expected);
    let warnings = job["warnings"].to_string();
    assert_eq!(warnings.matches("`not an entry`").count(), 1, "{warnings}");

    let preview = server.post("/v1/preview", json!({"corpus": "raw", "clean": clean})).expect(200);
    assert_eq!(
        (&preview["changed"][0]["after"], &preview["documents_out"]),
        (&json!(text), &json!(1))
    );
}

#[test]
fn documents_without_an_address_or_without_html_are_not_lost_by_mistake() {
    let server = Server::start();
    let records = [
        json!({"text": "a < b\n  c", "link": "http://sub.good.org"}),
        json!({"text": "one", "link": "http://other.org"}),
        json!({"text": "two"}),
        json!({"text": "three"}),
    ];
    server.put("/v1/corpora/raw/files/a.jsonl", jsonl(records)).expect(201);
    upload_list(&server, "list", "good.org");
    let steps = json!([
        {"exact_dedup": {"key": "link"}},
        {"extract": {}},
        {"url_filter": {"allowlist": "list", "field": "link"}},
    ]);
    let job = server.run(json!({"corpus": "raw", "output": "out", "clean": {"steps": steps}}));
    assert_eq!(server.texts("out"), ["a < b\n  c"]);
    let expected = json!([[1, "not_allowed", null], [2, "no_url", null], [3, "no_url", null]]);
    assert_eq!(removed(&server, "out"), expected);
    assert!(job["warnings"].to_string().contains("left 4 documents as they are"));
}

#[test]
fn a_filter_that_could_do_nothing_is_refused() {
    let server = Server::start();
    server.upload("raw", &["a"]);
    upload_list(&server, "comments", "# nothing yet");
    let spec = |settings| json!({"corpus": "raw", "clean": {"steps": [{"url_filter": settings}]}});
    for (settings, code, mention) in [
        (json!({}), "invalid_request", "`words`"),
        (json!({"blocklist": "comments", "allowlist": "comments"}), "invalid_request", "two steps"),
        (json!({"blocklist": "absent"}), "unknown_input", "`absent`"),
    ] {
        server.post("/v1/jobs", spec(settings)).problem(422, code, mention);
    }
    let job = server.ended(&server.submit(spec(json!({"blocklist": "comments"}))), "failed");
    assert!(job["error"]["detail"].as_str().unwrap().contains("is empty"), "{job}");
}

fn extracted(server: Server) -> (Vec<Value>, Value) {
    let page = |(index, text): (usize, &String)| {
        record(&format!("https://site{}.org/{}", index % 7, index % 200), &format!("<p>{text}"))
    };
    let file = documents(400_000).iter().enumerate().flat_map(page).collect_vec();
    server.put("/v1/corpora/raw/files/a.warc.gz", file).expect(201);
    upload_list(&server, "bad", "site3.org");
    let steps = json!([
        {"url_filter": {"blocklist": "bad"}},
        {"exact_dedup": {"key": "url"}},
        {"extract": {"format": "markdown"}},
    ]);
    server.run(json!({"corpus": "raw", "output": "out", "clean": {"steps": steps}}));
    (server.all("/v1/corpora/out/documents"), removed(&server, "out"))
}

#[test]
fn the_output_is_the_same_for_any_thread_count_and_after_a_kill() {
    let expected = extracted(Server::with(&["--threads", "1"]));
    let points = tempfile::tempdir().unwrap();
    let point = points.path().join("TaskSynced");
    fs::write(&point, "2").unwrap();
    let variables = [("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())];
    let flags = ["--threads", "3", "--memory-limit", "256MiB"];
    assert!(extracted(Server::with_environment(&flags, &variables)) == expected);
    eventually("the worker to have died", || (!point.exists()).then_some(()));
}
