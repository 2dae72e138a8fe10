//! The signatures that are kept with a corpus.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::text::{documents, jsonl};
use crate::support::{Server, eventually};

fn signature_files(server: &Server) -> Vec<PathBuf> {
    let is_own = |path: &PathBuf| path.to_str().unwrap().contains("/signatures-");
    server.object_files().into_iter().filter(is_own).collect()
}

/// Uploads `old`, and a smaller corpus `new` with copies and near copies from all over it.
fn with_corpora() -> Server {
    let server = Server::start();
    let texts = documents(700_000);
    let record =
        |(n, text): (usize, &String)| json!({"text": text, "url": (n % 3 > 0).then_some(n % 500)});
    let records = |texts: &[String]| jsonl(texts.iter().enumerate().map(record));
    server.put("/v1/corpora/old/files/a.jsonl", records(&texts)).expect(201);
    let variant = |(n, text): (usize, &String)| match n % 3 {
        0 => text.clone(),
        1 => format!("{text} more"),
        _ => text.chars().rev().collect(),
    };
    let new: Vec<_> = texts.iter().step_by(11).enumerate().map(variant).collect();
    server.put("/v1/corpora/new/files/a.jsonl", records(&new)).expect(201);
    server
}

/// Returns the ledger of a step on `new`, and whether it found all signatures kept.
fn run(server: &Server, step: &Value) -> (Vec<Value>, bool) {
    let job = server.run(json!({"corpus": "new", "clean": {"steps": [step]}}));
    let id = job["id"].as_str().unwrap();
    let ledger = server.all(&format!("/v1/corpora/{id}/removed?limit=1000"));
    assert!(ledger.len() > 10, "{step}");
    server.delete(&format!("/v1/corpora/{id}")).expect(204);
    let log = json!(server.all(&format!("/v1/jobs/{id}/log"))).to_string();
    (ledger, log.contains("uses the signatures that are kept"))
}

#[test]
fn a_second_run_against_a_corpus_removes_the_same_without_signing_it() {
    let server = with_corpora();
    for step in [
        json!({"near_dedup": {"against": "old"}}),
        json!({"near_dedup": {"against": "old", "shingle_size": 3}}),
        json!({"exact_dedup": {"against": "old"}}),
        json!({"exact_dedup": {"against": "old", "key": "url"}}),
    ] {
        let (expected, was_kept) = run(&server, &step);
        assert!(!was_kept, "{step}");
        assert!(run(&server, &step) == (expected, true), "{step}");
    }

    let step = json!({"near_dedup": {"against": "old"}});
    let expected = run(&server, &step);
    for file in signature_files(&server) {
        fs::write(&file, vec![0; file.metadata().unwrap().len() as usize]).unwrap();
    }
    assert!(run(&server, &step) == expected, "damaged signatures were believed");

    // A later file of the corpus is signed, and so is compared too.
    server.put("/v1/corpora/old/files/b.txt", server.texts("new").remove(2)).expect(201);
    let (ledger, was_kept) = run(&server, &step);
    assert_eq!((ledger.len(), was_kept), (expected.0.len() + 1, false));
    server.delete("/v1/corpora/old").expect(204);
    eventually("the signatures to go", || signature_files(&server).is_empty().then_some(()));
}

#[test]
fn a_cleaned_corpus_has_the_signatures_of_its_final_text() {
    let server = with_corpora();
    let replace = json!({"pattern": "License", "with": "x y", "when": "url < 100"});
    let steps = json!([{"exact_dedup": {}}, {"near_dedup": {}}, {"replace": replace}]);
    server.run(json!({"corpus": "old", "output": "made", "clean": {"steps": steps}}));
    let read = |file: &PathBuf| fs::read(file).unwrap();
    let files = signature_files(&server);
    let stored: Vec<_> = files.iter().map(read).collect();

    let steps = ["exact_dedup", "near_dedup"].map(|name| json!({name: {"against": "made"}}));
    let found = steps.each_ref().map(|step| run(&server, step));
    files.iter().for_each(|file| fs::remove_file(file).unwrap());
    for (step, (ledger, was_kept)) in steps.iter().zip(found) {
        assert!(was_kept && run(&server, step) == (ledger, false), "{step}");
    }
    assert!(files.iter().map(read).eq(stored), "signing afresh gives other keys");
}

#[test]
fn kept_signatures_spare_the_shards_without_candidates() {
    let server = with_corpora();
    let last = server.texts("old").into_iter().rfind(|text| text.len() > 2000).unwrap();
    server.upload("one", &[last, "Something else".into()]);
    let steps = json!([
        {"exact_dedup": {"against": "old", "flag": "seen"}},
        {"near_dedup": {"against": "old"}},
    ]);
    let spec = json!({"corpus": "one", "clean": {"steps": steps}});
    server.run(spec.clone());
    fs::remove_file(&server.object_files()[0]).unwrap();
    server.get("/v1/corpora/old/documents").problem(500, "damaged_data", "000000.shard");
    assert_eq!(server.run(spec)["result"]["clean"]["documents_out"], 1);
}
