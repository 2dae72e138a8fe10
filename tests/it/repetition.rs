//! `line_dedup` and `substring_dedup` as jobs. The unit tests compare them with naive references.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::documents;

const NOTICE: &str = "Write to help@example.com for a copy of this notice.";

fn run(server: &Server, output: &str, steps: Value) -> Value {
    let job = server.run(json!({"corpus": "web", "output": output, "clean": {"steps": steps}}));
    job["result"]["clean"].clone()
}

#[test]
fn what_is_deleted_is_counted_listed_and_shown() {
    for step in
        [json!({"line_dedup": {"max_count": 2}}), json!({"substring_dedup": {"min_bytes": 40}})]
    {
        let server = Server::start();
        let texts = [format!("One\n{NOTICE}"), format!("{NOTICE}\nTwo"), NOTICE.into()];
        server.upload("web", &texts);
        let job = server.run(json!({"corpus": "web", "output": "out", "clean": {"steps": [step]}}));
        assert_eq!(
            server.texts("out").iter().map(|text| text.trim()).collect_vec(),
            [&texts[0], "Two"]
        );
        let result = &job["result"]["clean"];
        let tally = &result["steps"][0];
        let lost = result["bytes_in"].as_u64().unwrap() - result["bytes_out"].as_u64().unwrap();
        assert_eq!(
            (&tally["bytes_deleted"], &tally["reasons"]),
            (&json!(lost), &json!({"empty": 1}))
        );
        assert_eq!(tally["most_repeated"][0]["text"], NOTICE);
        // A passage's count is a lower bound, and a line's is exact.
        let least = if tally["step"] == "line_dedup" { 3 } else { 2 };
        assert!((least..=3).contains(&tally["most_repeated"][0]["count"].as_u64().unwrap()));
        assert_eq!(server.all("/v1/corpora/out/changed")[0]["before"], texts[1]);
        let report = server.get(&format!("/v1/jobs/{}/report", job["id"].as_str().unwrap()));
        assert!(String::from_utf8(report.bytes).unwrap().contains("The most repeated"));
        let preview =
            server.post("/v1/preview", json!({"corpus": "web", "clean": {"steps": [step]}}));
        assert_eq!(&preview.expect(200)["steps"][0], tally);

        let masked = run(&server, "masked", json!([step, {"pii": {}}]));
        let quote = &masked["steps"][0]["most_repeated"][0]["text"];
        assert_eq!(*quote, NOTICE.replace("help@example.com", "<EMAIL>"));
    }
}

#[test]
fn against_comes_first_when_spares_and_flag_keeps_a_blank_document() {
    for (name, size) in [("line_dedup", ("max_count", 1)), ("substring_dedup", ("min_bytes", 40))] {
        let server = Server::start();
        server.upload("old", &[format!("Old\n{NOTICE}")]);
        server.upload("web", &[format!("One\n{NOTICE}"), format!("Two\n{NOTICE}"), NOTICE.into()]);
        let settings = json!({
            size.0: size.1, "against": "old", "when": "text NOT LIKE 'Two%'", "flag": "why",
        });
        run(&server, "out", json!([{name: settings}]));
        let kept = server.all("/v1/corpora/out/documents");
        let kept = kept
            .iter()
            .map(|one| (one["text"].as_str().unwrap().trim(), one["meta"]["why"].as_str()));
        let spared = format!("Two\n{NOTICE}");
        assert_eq!(kept.collect_vec(), [("One", None), (&*spared, None), (NOTICE, Some("empty"))]);
    }
}

#[test]
fn a_line_of_a_repeated_private_key_is_not_quoted_in_a_job_that_masks_it() {
    let server = Server::start();
    let line = "MIIEowIBAAKCAQEA7bq98pYvR3kXw1ZqLmN4c8TzUe2HdJs6VfGa0oKiBxWn5rCy";
    let key = format!("-----BEGIN RSA PRIVATE KEY-----\n{line}\n-----END RSA PRIVATE KEY-----");
    server.upload("web", &[format!("One\n{key}"), format!("Two\n{key}")]);
    let result =
        run(&server, "out", json!([{"line_dedup": {"max_count": 1}}, {"pii": {}}])).to_string();
    assert!(result.contains("<SECRET>") && !result.contains(&line[..20]), "{result}");
}

fn deduplicated(server: &Server) -> (Value, [Vec<u8>; 3]) {
    let texts = documents(1_200_000);
    let start = |index: usize| &texts[index][..texts[index].floor_char_boundary(300 + index % 9)];
    let page = |(index, text)| format!("{}\n{text}\nPage {}", start(index % 90), index % 50);
    server.upload("web", &texts.iter().enumerate().map(page).collect_vec());
    let steps = json!([{"line_dedup": {"max_count": 20}}, {"substring_dedup": {"min_bytes": 100}}]);
    let tallies = run(server, "out", steps)["steps"].take();
    assert!((0..2).all(|step| tallies[step]["bytes_deleted"].as_u64() > Some(5000)), "{tallies}");
    let lists = ["export", "removed?limit=1000", "changed?limit=1000"];
    (tallies, lists.map(|list| server.get(&format!("/v1/corpora/out/{list}")).bytes))
}

#[test]
fn the_output_is_the_same_for_any_thread_count_and_memory_and_after_a_kill() {
    let expected = deduplicated(&Server::with(&["--threads", "1"]));
    let points = tempfile::tempdir().unwrap();
    let point = points.path().join("TaskSynced");
    fs::write(&point, "6").unwrap();
    let variables = [("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())];
    let flags = ["--threads", "3", "--memory-limit", "128MiB"];
    assert!(deduplicated(&Server::with_environment(&flags, &variables)) == expected);
    assert!(!point.exists(), "the point was never reached");
}
