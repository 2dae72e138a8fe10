//! What was submitted once can be retried or submitted again, and says what has changed since.

use std::fs;

use serde_json::{Value, json};

use super::stored::holds;
use crate::support::text::{documents, gzip, jsonl, wordpiece};
use crate::support::{Server, plain_contents};

#[test]
fn a_retried_import_reads_the_mended_file_and_not_the_good_ones() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(root.path().join(name), bytes).unwrap();
    let large = jsonl(documents(300_000).iter().map(|text| json!({"text": text})));
    write("a.jsonl", large.as_bytes());
    write("b.txt", b"first");
    write("c.txt", b"before");
    write("d.gz", &gzip("mended")[..12]);
    write("e.gz", &gzip("removed")[..12]);
    let server = Server::with(&["--import-root", root.path().to_str().unwrap()]);
    let job = server.submit(json!({"corpus": "web", "import": {"uri": "*", "strict": true}}));
    server.ended(&job, "failed");
    let retry = || server.post(&format!("{job}/retry?wait=300"), json!(null)).expect(200);

    write("d.gz", &gzip("mended"));
    assert!(retry()["error"]["detail"].as_str().unwrap().contains("`e.gz`"));
    fs::remove_file(root.path().join("e.gz")).unwrap();
    write("c.txt", b"changed");
    write("f.txt", b"new");
    // Other bytes under the same size and time show whether the file is read again.
    let modified = root.path().join("a.jsonl").metadata().unwrap().modified().unwrap();
    write("a.jsonl", &vec![0; large.len()]);
    fs::File::open(root.path().join("a.jsonl")).unwrap().set_modified(modified).unwrap();
    assert_eq!(retry()["state"], "succeeded");
    let texts = server.texts("web");
    assert_eq!(texts[large.lines().count()..], ["first", "changed", "mended", "new"]);
    let stored =
        server.object_files().iter().flat_map(|file| plain_contents(file)).collect::<Vec<_>>();
    let stored = String::from_utf8_lossy(&stored);
    assert_eq!(["before{}", "changed{}"].map(|text| stored.contains(text)), [false, true]);
}

#[test]
fn every_spec_that_a_release_resolved_keeps_its_settings() {
    let server = Server::start();
    server.upload("web", &["text"]);
    for line in include_str!("../../fixtures/resolved-specs.jsonl").lines() {
        let mut then: Value = serde_json::from_str(line).unwrap();
        let now = server.post("/v1/jobs/validate", then.clone()).expect(200);
        then["corpus_fingerprint"] = now["corpus_fingerprint"].clone();
        assert!(holds(&now, &then), "{then}\n{now}");
    }
}

#[test]
fn a_step_that_is_listed_twice_has_two_names() {
    let server = Server::start();
    server.upload("web", &["a", "medium", "far too long a text"]);
    let steps = json!([{"length": {"min_chars": 2}}, {"pii": {}}, {"length": {"max_chars": 9}}]);
    let job = server.run(json!({"corpus": "web", "output": "out", "clean": {"steps": steps}}));
    let tallies = job["result"]["clean"]["steps"].as_array().unwrap();
    let names: Vec<_> = tallies.iter().map(|tally| &tally["step"]).collect();
    assert_eq!(names, ["length", "pii", "length_2"]);
    for (step, reason) in [("length", "too_short"), ("length_2", "too_long")] {
        let removed = server.all(&format!("/v1/corpora/out/removed?step={step}"));
        assert_eq!(removed.iter().map(|removal| &removal["reason"]).collect::<Vec<_>>(), [reason]);
    }
    let page = String::from_utf8(server.get("/ui/corpora/out/removed").bytes).unwrap();
    assert!(page.contains("?step=length_2"));
}

#[test]
fn a_repeated_key_warns_of_each_input_that_has_changed() {
    let server = Server::start();
    server.upload("web", &["a", "b"]);
    server.upload("seen", &["b"]);
    server.put("/v1/tokenizers/t", wordpiece().to_string()).expect(201);
    let clean = json!({"steps": [{"exact_dedup": {"against": "seen"}}]});
    let spec = json!({"corpus": "web", "tokenizer": "t", "clean": clean, "evaluate": {}});
    let submit = || {
        let key = [("idempotency-key", "once")];
        server.request("POST", "/v1/jobs?wait=300", &key, spec.to_string()).expect(200)
    };
    let first = submit();
    assert_eq!(submit(), first);
    for (corpus, warnings) in [("web", 1), ("seen", 2)] {
        server.put(&format!("/v1/corpora/{corpus}/files/b.txt"), "c").expect(201);
        let again = submit();
        assert_eq!(
            (&again["id"], again["warnings"].as_array().unwrap().len()),
            (&first["id"], warnings)
        );
        assert!(again["warnings"].to_string().contains(&format!("`{corpus}` has changed")));
    }
}
