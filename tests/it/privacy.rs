//! With `pii` in a job, nothing that the job stores or shows holds what `pii` replaces.

use std::fs;

use serde_json::json;

use crate::support::text::documents;
use crate::support::{Server, eventually, files_under, plain_contents};

/// Each planted value begins with one of these, so that even its first half is found.
const MARKS: [&str; 5] = ["planted.", "93.184.216", "AKIAPLANT", "akiaplant", "MIIPLANTED"];

/// Returns documents that the filters remove for several reasons, with data at every offset.
fn planted_texts() -> Vec<String> {
    // The secrets are assembled here, so that no scanner takes this file for a leak.
    let key = format!(
        "-----BEGIN {0}-----\n{1}\n-----END {0}-----",
        "PRIVATE KEY",
        "MIIPLANTED".repeat(150)
    );
    let values = [
        "planted.person@example.org",
        "93.184.216.34",
        &format!("AKIA{}", "PLANT".repeat(3) + "X"),
        &key,
    ];
    let text = |(index, prose): (usize, &String)| {
        let before = &prose[..prose.floor_char_boundary(index % 210)];
        format!("{before} Address: {} {prose}", values[index % values.len()])
    };
    documents(200_000).iter().enumerate().map(text).collect()
}

#[track_caller]
fn assert_unmarked(place: &str, bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    assert_eq!(MARKS.iter().find(|mark| text.contains(**mark)), None, "in {place}");
}

#[test]
fn no_excerpt_holds_what_a_later_step_replaces() {
    let server = Server::start();
    server.upload("raw", &planted_texts());
    let lists = [
        json!({"preset": "web"}),
        json!({"steps": [{"exact_dedup": {}}, {"length": {"min_chars": 600}}, {"pii": {}}]}),
        json!({"steps": [
            {"normalize": {"lowercase": true}}, {"length": {"min_chars": 3000}},
            {"pii": {}}, {"length": {"max_chars": 6000}},
        ]}),
    ];
    for (index, clean) in lists.into_iter().enumerate() {
        let name = format!("clean{index}");
        let preview = server.post("/v1/preview", json!({"corpus": "raw", "clean": clean}));
        let preview = preview.expect(200);
        assert_unmarked("the preview", preview["removed"].to_string().as_bytes());
        for change in preview["changed"].as_array().unwrap().iter().filter(|_| index == 0) {
            assert_unmarked("a change", change["after"].to_string().as_bytes());
        }
        let job = server.run(json!({"corpus": "raw", "output": name, "clean": clean}));
        let id = job["id"].as_str().unwrap();
        let removed = json!(server.all(&format!("/v1/corpora/{name}/removed"))).to_string();
        assert!(removed.contains("<EMAIL>") || removed.contains("<email>"));
        assert_unmarked("the ledger", removed.as_bytes());
        for page in [format!("/v1/jobs/{id}/report"), format!("/ui/corpora/{name}/removed")] {
            assert_unmarked(&page, &server.get(&page).bytes);
        }
    }
    // Lowercasing before `pii` hides keys from it, so only the ledger of that corpus is clean.
    for name in ["raw", "clean2"] {
        server.delete(&format!("/v1/corpora/{name}")).expect(204);
    }
    eventually("the work to go", || {
        files_under(&server.data_dir().join("jobs")).is_empty().then_some(())
    });
    for file in files_under(server.data_dir()) {
        assert_unmarked(&file.to_string_lossy(), &plain_contents(&file));
    }
}

#[test]
fn a_failed_jobs_work_goes_with_the_corpus_that_it_read() {
    let server = Server::start();
    server.upload("raw", &planted_texts());
    let steps = json!([
        {"normalize": {"lowercase": true}}, {"exact_dedup": {}}, {"pii": {}},
        {"length": {"min_chars": 1_000_000}},
    ]);
    server.ended(&server.submit(json!({"corpus": "raw", "clean": {"steps": steps}})), "failed");
    server.delete("/v1/corpora/raw").expect(204);
    assert_eq!(server.stored_files(), Vec::<std::path::PathBuf>::new());
}

#[test]
fn an_imports_messages_do_not_quote_what_its_job_replaces() {
    let root = tempfile::tempdir().unwrap();
    fs::write(root.path().join("a.jsonl"), "planted.x@b.org\n").unwrap();
    let server = Server::with(&["--import-root", root.path().to_str().unwrap()]);
    let spec = json!({"corpus": "raw", "import": {"uri": "*"}, "clean": {"steps": [{"pii": {}}]}});
    let path = server.submit(spec);
    assert!(server.ended(&path, "failed")["error"].to_string().contains("<EMAIL>"));
    fs::write(root.path().join("b.txt"), "Some text that is longer than the other file.").unwrap();
    let records = "{\"text\": \"a\"}\n{\"text\": \"b\"}\n\"planted.y@b.org\"\n";
    fs::write(root.path().join("c.jsonl"), records).unwrap();
    let job = server.post(&format!("{path}/retry?wait=300"), json!(null));
    assert_eq!(job.expect(200)["result"]["import"]["skipped_files"]["count"], 1);
    assert_unmarked("the job", &job.bytes);
    assert_unmarked("the files", &server.get("/v1/corpora/raw/files").bytes);
    assert_unmarked("the log", &server.get(&format!("{path}/log")).bytes);
}
