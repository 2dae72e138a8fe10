//! Blends as jobs. `tests/python/test_blend.py` counts what is in their files.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::{documents, jsonl};

fn server_with_corpora(server: Server) -> Server {
    let texts = documents(600_000);
    let record = |(n, text)| json!({"id": n, "text": text, "n": n});
    let records = jsonl(texts.iter().enumerate().map(record));
    server.put("/v1/corpora/web/files/a.jsonl", records).expect(201);
    server.upload("small", &texts[..60]);
    server
}

fn train() -> Value {
    let special_tokens =
        ["<|endoftext|>", "<|pad|>", "<fim_prefix>", "<fim_middle>", "<fim_suffix>"];
    json!({"vocab_size": 300, "special_tokens": special_tokens})
}

fn blended(server: Server) -> (BTreeMap<String, Vec<u8>>, Vec<Value>) {
    let server = server_with_corpora(server);
    let mix = json!([
        {"name": "even", "weight": 2, "where": "n % 2 = 0", "repeat": "1 + n % 3 / 2"},
        {"name": "odd", "weight": 1, "where": "n % 2 = 1", "fim": {"split_long": true}},
        {"corpus": "small", "weight": 1, "max_epochs": 9},
    ]);
    let pack = json!({"mix": mix, "tokens": 200_000, "sequence_length": 512});
    server.run(json!({"corpus": "web", "output": "out", "train": train(), "pack": pack}));
    let mut files = server.archive("/v1/datasets/out");
    files.remove("lineage.json").and(files.remove("README.md")).unwrap();
    server.delete("/v1/corpora/web").expect(204);
    let mut page = server.get("/v1/datasets/out/sequences?position=300&limit=3").expect(200);
    (files, page["items"].as_array_mut().map(std::mem::take).unwrap())
}

#[test]
fn the_bytes_are_the_same_for_any_thread_count_and_after_a_kill() {
    let expected = blended(Server::with(&["--threads", "1"]));
    assert!(expected.1.iter().all(|row| row["document_ids"][0].is_string()));
    assert!(blended(Server::with(&["--threads", "3"])) == expected);
    let points = tempfile::tempdir().unwrap();
    for hit in [10, 15] {
        let point = points.path().join("TaskSynced");
        fs::write(&point, hit.to_string()).unwrap();
        let variables = [("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())];
        assert!(blended(Server::with_environment(&[], &variables)) == expected);
        assert!(!point.exists(), "the point was never reached");
    }
}

#[test]
fn a_small_draw_encodes_little_of_a_large_corpus() {
    let server = Server::start();
    let texts = documents(9_000_000);
    server.upload("web", &texts);
    server.upload("small", &texts[..60]);
    server.run(json!({"corpus": "small", "output": "t", "train": train()}));
    let pack = json!({"tokens": 70_000, "validation_fraction": 0});
    let job = server.run(json!({"corpus": "web", "tokenizer": "t", "pack": pack}));
    let source = &job["result"]["pack"]["sources"][0];
    assert_eq!(source["is_estimated"], true);
    assert!((69_950..=70_000).contains(&source["tokens"].as_u64().unwrap()), "{source}");
    // Every document that was encoded is in the dataset's trace, with its id.
    let traces = server
        .object_files()
        .into_iter()
        .filter(|path| path.to_str().unwrap().contains("trace/doc"));
    let ids = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).matches("\"]").count();
    let encoded = traces.map(ids).sum::<usize>() as u64;
    let taken = source["documents"].as_u64().unwrap();
    assert!(
        (taken..3 * taken).contains(&encoded) && encoded < texts.len() as u64 / 20,
        "{encoded}"
    );
}

#[test]
fn a_job_that_trains_on_a_mix_packs_it_and_a_dry_run_takes_no_name() {
    let server = server_with_corpora(Server::start());
    let mix = json!([
        {"corpus": "web", "name": "low", "weight": 3, "where": "n < 40"},
        {"corpus": "web", "name": "high", "weight": 1, "where": "n >= 40 OR m"},
    ]);
    let mut train = train();
    train["mix"] = mix;
    train["max_bytes"] = json!(400_000);
    let job = server.run(json!({"output": "out", "train": train, "pack": {}}));
    let low = server.all("/v1/corpora/web/documents?where=n<40");
    let low_bytes: usize = low.iter().map(|one| one["text"].as_str().unwrap().len()).sum();
    let trained = job["result"]["train"]["mix"][0]["training_bytes"].as_u64().unwrap();
    assert!((1..=low_bytes as u64).contains(&trained));
    assert!(job["warnings"].to_string().contains("the field `m`"), "{job}");
    let sources = &job["result"]["pack"]["sources"];
    assert_eq!((&sources[0]["name"], &sources[0]["epochs"]), (&json!("low"), &json!(1.0)));
    assert!((sources[0]["share"].as_f64().unwrap() - 0.75).abs() < 0.001);

    let mut pack = job["spec"]["pack"].clone();
    pack["dry_run"] = json!(true);
    let dry = server.run(json!({"tokenizer": "out", "output": "out", "pack": pack}));
    let result = &dry["result"]["pack"];
    assert_eq!(
        (&result["dataset"], &result["sources"][1]["tokens"]),
        (&json!(null), &sources[1]["tokens"])
    );
    assert_eq!(server.all("/v1/datasets").len(), 1);
}

#[test]
fn a_mistake_in_a_blend_is_refused_at_its_place() {
    let server = Server::start();
    server.upload("web", &["text"]);
    let entry = json!({"corpus": "web", "weight": 1});
    for (pack, pointer, mention) in [
        (json!({"mix": [entry, entry]}), "mix/1/corpus", "a `name` of its own"),
        (json!({"mix": [entry, {"name": "b"}]}), "mix/1/weight", "has no `weight`"),
        (json!({"mix": [entry], "balance": "unimax"}), "mix/0/weight", "`balance` sets"),
        (json!({"mix": [{"max_epochs": 0}]}), "mix/0/max_epochs", "must be from"),
        (json!({"mix": [{"repeat": "n +"}]}), "mix/0/repeat", "position 4"),
        (json!({"mix": [{"fim": {}}]}), "mix/0/fim/prefix_token", "`train.special_tokens`"),
        (json!({"fim": {"rate": 50}}), "fim/rate", "from 0 to 1"),
        (json!({"fim": {}, "strategy": "concatenate"}), "strategy", "would cut"),
        (json!({"balance": {"temperature": 0}}), "balance/temperature", "must be from"),
        (json!({"tokens": 0}), "tokens", "must be from"),
    ] {
        let reply = server.post("/v1/jobs", json!({"corpus": "web", "train": {}, "pack": pack}));
        assert_eq!(
            reply.problem(422, "invalid_request", mention)["pointer"],
            format!("/pack/{pointer}")
        );
    }
}

#[test]
fn a_blend_that_is_not_what_it_seems_gets_a_warning_or_an_error() {
    let server = server_with_corpora(Server::start());
    server.run(json!({"corpus": "small", "output": "t", "train": train()}));
    let spec = |pack| json!({"corpus": "web", "tokenizer": "t", "pack": pack});
    for (pack, mention) in [
        (json!({"fim": {}, "sequence_length": 64}), "`fim.split_long`"),
        (json!({"balance": "unimax"}), "with one source"),
        (json!({"balance": "unimax", "mix": [{}, {"corpus": "small"}]}), "balances nothing"),
    ] {
        let job = server.run(spec(pack));
        assert!(job["warnings"].to_string().contains(mention), "{job}");
    }
    let sentinel = spec(json!({"fim": {"middle_token": "<|endoftext|>"}}));
    let problem = server.post("/v1/jobs", sentinel).problem(422, "invalid_request", "endoftext");
    assert_eq!(problem["pointer"], "/pack/fim");
    let misspelled = server.submit(spec(json!({"by": "m", "balance": {"temperature": 3}})));
    let job = server.ended(&misspelled, "failed");
    assert!(job["error"]["detail"].as_str().unwrap().contains("`m`"), "{job}");
    let job = server.run(spec(json!({"tokens": 2e4, "dry_run": true})));
    assert_eq!(job["spec"]["pack"]["tokens"], 20_000);
}
