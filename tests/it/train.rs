//! `train`. Its parity with the `tokenizers` crate is tested beside the trainer.

use serde_json::json;

use crate::support::Server;
use crate::support::text::documents;

#[test]
fn a_tiny_corpus_gives_a_smaller_tokenizer_that_still_takes_any_text() {
    let server = Server::start();
    server.upload("web", &["hello world"]);
    let job = server.run(json!({"corpus": "web", "output": "t", "train": {}}));
    assert_eq!(
        (&job["result"]["train"]["vocab_size"], &job["result"]["train"]["metrics"]),
        (&json!(267), &json!(null))
    );
    let warnings = job["warnings"].to_string();
    assert!(
        warnings.contains("267 tokens, not 32768") && warnings.contains("not measured"),
        "{warnings}"
    );

    let texts = json!(["héllo\n", "\0\u{7f}😀 \r\n", ""]);
    let ids = server.post("/v1/tokenizers/t/encode", json!({"texts": texts})).expect(200);
    assert_eq!(server.post("/v1/tokenizers/t/decode", ids).expect(200)["texts"], texts);
    let described = server.get("/v1/tokenizers/t").expect(200);
    assert_eq!(
        (&described["eos_token"], &described["pad_token"]),
        (&json!("<|endoftext|>"), &json!("<|pad|>"))
    );
    assert_eq!(
        (&described["lineage"]["job"], &described["lineage"]["spec"]),
        (&job["id"], &job["spec"])
    );
    assert_eq!(
        described["lineage"]["inputs"],
        json!([{"kind": "corpus", "name": "web", "fingerprint": job["spec"]["corpus_fingerprint"]}])
    );
}

#[test]
fn the_holdout_is_measured_and_never_trained_on() {
    let server = Server::start();
    let texts = documents(600_000);
    server.upload("web", &texts);
    let job = server.run(json!({
        "corpus": "web",
        "output": "t",
        "train": {"vocab_size": 900, "holdout": 0.25, "seed": 3},
    }));
    let (held_out, rest): (Vec<_>, Vec<_>) =
        texts.iter().partition(|text| corpusmill::internal::is_held_out(text, 0.25, 3));
    assert!((0.2..0.3).contains(&(held_out.len() as f64 / texts.len() as f64)));

    let result = &job["result"]["train"];
    assert_eq!(result["training_bytes"], rest.iter().map(|text| text.len()).sum::<usize>());
    assert_eq!(result["metrics"]["documents"], held_out.len());
    assert_eq!(result["metrics"]["tokens"], server.encode("t", &held_out).concat().len());
    assert_eq!(server.all("/v1/tokenizers/t/metrics"), [result["metrics"].clone()]);

    server.upload("rest", &rest);
    server
        .run(json!({"corpus": "rest", "output": "u", "train": {"vocab_size": 900, "holdout": 0}}));
    assert!(server.archive("/v1/tokenizers/t") == server.archive("/v1/tokenizers/u"));
}

#[test]
fn overlong_pre_tokens_are_cut_and_counted() {
    let server = Server::start();
    let mut rng = fastrand::Rng::with_seed(0);
    let dna: String = (0..1_000_000).map(|_| ['A', 'C', 'G', 'T'][rng.usize(..4)]).collect();
    server.upload("dna", &[dna, "あ".repeat(2000), "a".repeat(4096)]);
    let job = server.run(json!({"corpus": "dna", "train": {"vocab_size": 300, "holdout": 0}}));
    assert_eq!(
        (&job["result"]["train"]["cut_pre_tokens"], &job["result"]["train"]["vocab_size"]),
        (&json!(2), &json!(300))
    );
    assert!(job["warnings"][0].as_str().unwrap().starts_with("2 pre-tokens were over 4096 bytes"));
}

#[test]
fn a_custom_pattern_bounds_the_tokens() {
    let server = Server::start();
    server.upload("web", &["abcabc abcabc"]);
    server.run(json!({
        "corpus": "web",
        "output": "t",
        "train": {"pre_tokenizer": {"regex": "abc"}, "special_tokens": []},
    }));
    assert_eq!(server.encode("t", &["abcabc"]), [[257, 257]]);
}

#[test]
fn a_corpus_without_text_fails_the_job() {
    let server = Server::start();
    server.upload("web", &["", ""]);
    let job = server.ended(&server.submit(json!({"corpus": "web", "train": {}})), "failed");
    assert_eq!(
        (&job["error"]["code"], &job["error"]["retryable"], &job["attempt"]),
        (&json!("no_documents"), &json!(false), &json!(1))
    );
}
