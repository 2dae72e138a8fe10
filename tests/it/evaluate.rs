//! `evaluate`.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::{documents, jsonl, wordpiece};

fn rows(job: &Value, fields: &[&str]) -> Value {
    let rows = job["result"]["evaluate"]["metrics"].as_array().unwrap();
    rows.iter()
        .map(|row| fields.iter().map(|field| row[field].clone()).collect::<Value>())
        .collect()
}

#[test]
fn metrics_are_ratios_of_sums_pooled_and_by_group() {
    let server = Server::start();
    let records = [
        json!({"text": "a a b c", "meta": {"lang": "en"}}),
        json!({"text": "", "meta": {"lang": "none"}}),
        json!({"text": "éé", "meta": {"lang": 7}}),
        json!({"text": "ab"}),
    ];
    server.put("/v1/corpora/web/files/a", jsonl(records)).expect(201);
    server.put("/v1/tokenizers/bert", wordpiece().to_string()).expect(201);
    server.run(
        json!({"corpus": "web", "output": "bytes", "train": {"vocab_size": 258, "holdout": 0}}),
    );
    let job = server.run(json!({
        "corpus": "web",
        "tokenizer": "bert",
        "evaluate": {"baseline": "bytes", "group_by": "meta.lang"},
    }));

    assert_eq!(
        rows(
            &job,
            &[
                "tokenizer",
                "group",
                "documents",
                "tokens",
                "bytes_per_token",
                "chars_per_token",
                "nsl"
            ]
        ),
        json!([
            ["bert", null, 3, 7, 13.0 / 7.0, 11.0 / 7.0, 7.0 / 13.0],
            ["bert", "(missing)", 1, 2, 1.0, 1.0, 1.0],
            ["bert", "7", 1, 1, 4.0, 2.0, 0.25],
            ["bert", "en", 1, 4, 1.75, 1.75, 4.0 / 7.0],
            ["bytes", null, 3, 13, 1.0, 11.0 / 13.0, 1.0],
            ["bytes", "(missing)", 1, 2, 1.0, 1.0, 1.0],
            ["bytes", "7", 1, 4, 1.0, 0.5, 1.0],
            ["bytes", "en", 1, 7, 1.0, 1.0, 1.0],
        ])
    );
    let renyi = rows(&job, &["renyi_efficiency"]);
    assert!(
        renyi[2][0].is_null() && (renyi[3][0].as_f64().unwrap() - 0.8678).abs() < 5e-5,
        "{renyi}"
    );

    server.delete(&format!("/v1/jobs/{}", job["id"].as_str().unwrap())).expect(204);
    assert_eq!(
        server.all("/v1/tokenizers/bert/metrics?limit=3"),
        job["result"]["evaluate"]["metrics"].as_array().unwrap()[..4]
    );
}

#[test]
fn after_train_it_reads_the_holdout() {
    let server = Server::start();
    let texts = documents(1_000_000);
    server.upload("web", &texts);
    let job = server.run(
        json!({"corpus": "web", "train": {"vocab_size": 400, "holdout": 0.2}, "evaluate": {}}),
    );
    assert_eq!(job["result"]["evaluate"]["metrics"], json!([job["result"]["train"]["metrics"]]));

    let job = server.run(json!({
        "corpus": "web",
        "output": "t",
        "train": {"vocab_size": 400, "holdout": 0},
        "evaluate": {"group_by": "absent"},
    }));
    assert_eq!(
        rows(&job, &["holdout", "documents", "tokens"])[0],
        json!([false, texts.len(), server.encode("t", &texts).concat().len()])
    );
    let warnings = job["warnings"].to_string();
    assert!(warnings.contains("no holdout") && warnings.contains("`absent`"), "{warnings}");
}

#[test]
fn a_field_with_too_many_values_fails_the_job() {
    let server = Server::start();
    server
        .put("/v1/corpora/web/files/a", jsonl((0..1001).map(|n| json!({"text": "a", "url": n}))))
        .expect(201);
    server.put("/v1/tokenizers/bert", wordpiece().to_string()).expect(201);
    let job = server.ended(
        &server.submit(
            json!({"corpus": "web", "evaluate": {"tokenizers": ["bert"], "group_by": "url"}}),
        ),
        "failed",
    );
    assert_eq!(
        (&job["error"]["code"], &job["error"]["pointer"]),
        (&json!("invalid_request"), &json!("/evaluate/group_by"))
    );
}
