//! The options of `encode`, healing, the vocabulary, exports and `/hub`.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::{documents, wordpiece};

/// Starts a server with the tokenizer `t`, a byte-level BPE with seven merges.
fn with_merges() -> Server {
    let server = Server::start();
    server.upload("web", &["x"]);
    server.run(json!({
        "corpus": "web",
        "output": "bytes",
        "train": {"pre_tokenizer": "gpt2", "holdout": 0},
    }));
    let mut file = server.get("/v1/tokenizers/bytes/files/tokenizer.json").expect(200);
    let merges =
        [["b", "c"], ["a", "b"], ["y", "z"], ["a", "bc"], ["bc", "d"], ["x", "y"], ["z", "w"]];
    for (merge, id) in merges.iter().zip(258..) {
        file["model"]["vocab"][merge.concat()] = json!(id);
    }
    file["model"]["merges"] = json!(merges);
    server.put("/v1/tokenizers/t?eos_token=%3C|endoftext|%3E", file.to_string()).expect(201);
    server
}

fn tokens(server: &Server, mut request: Value) -> Value {
    request["tokens"] = true.into();
    server.post("/v1/tokenizers/t/encode", request).expect(200)["tokens"].take()
}

#[test]
fn each_segmentation_cuts_as_it_is_defined() {
    let server = with_merges();
    let cut = |segmentation: &str| {
        tokens(&server, json!({"texts": ["abcd", "xyzw"], "segmentation": segmentation}))
    };
    assert_eq!(cut("merges"), json!([["abc", "d"], ["x", "yz", "w"]]));
    assert_eq!(cut("longest_prefix"), json!([["abc", "d"], ["xy", "zw"]]));
    assert_eq!(cut("fewest_tokens"), json!([["a", "bcd"], ["xy", "zw"]]));

    server.upload("words", &["xyzw"]);
    let count = |segmentation: &str| {
        let job = server.run(json!({
            "corpus": "words",
            "tokenizer": "t",
            "evaluate": {"segmentation": segmentation},
        }));
        job["result"]["evaluate"]["metrics"][0]["tokens"].clone()
    };
    assert_eq!([count("merges"), count("fewest_tokens")], [3, 2]);
}

#[test]
fn offsets_are_in_code_points() {
    let server = with_merges();
    let encoded = server
        .post("/v1/tokenizers/t/encode", json!({"texts": ["éabc"], "offsets": true}))
        .expect(200);
    assert_eq!(encoded["offsets"], json!([[[0, 1], [0, 1], [1, 4]]]));
    assert_eq!(encoded["ids"], json!(server.encode("t", &["éabc"])));
}

#[test]
fn dropout_follows_its_seed_and_loses_no_text() {
    let server = Server::start();
    let texts = documents(30_000);
    server.upload("web", &texts);
    server.run(json!({"corpus": "web", "output": "t", "train": {"vocab_size": 900}}));
    let ids = |dropout: f64, seed: u64| {
        server
            .post(
                "/v1/tokenizers/t/encode",
                json!({"texts": texts, "dropout": dropout, "seed": seed}),
            )
            .expect(200)
    };
    let count = |ids: &Value| {
        ids["ids"]
            .as_array()
            .unwrap()
            .iter()
            .map(|ids| ids.as_array().unwrap().len())
            .sum::<usize>()
    };
    let none = ids(0.0, 1);
    let some = ids(0.2, 1);
    let all = ids(1.0, 1);
    assert!(
        some == ids(0.2, 1)
            && some != ids(0.2, 2)
            && none["ids"] == json!(server.encode("t", &texts))
    );
    assert!(count(&none) < count(&some) && count(&all) == texts.concat().len());
    assert_eq!(
        server.post("/v1/tokenizers/t/decode", some.clone()).expect(200)["texts"],
        json!(texts)
    );

    let pack = |dropout: f64, validation: f64| {
        let settings = json!({"dropout": dropout, "seed": 1, "validation_fraction": validation});
        server.run(json!({"corpus": "web", "tokenizer": "t", "pack": settings}))["result"]["pack"]
            .take()
    };
    assert_eq!(pack(0.2, 0.0)["tokens"], count(&some) + texts.len());
    assert_eq!(pack(0.2, 0.5)["splits"]["validation"], pack(0.0, 0.5)["splits"]["validation"]);

    server.put("/v1/tokenizers/bert", wordpiece().to_string()).expect(201);
    server.post("/v1/tokenizers/bert/encode", json!({"texts": ["a"], "dropout": 0.1})).problem(
        422,
        "invalid_request",
        "only a BPE",
    );
    server.post("/v1/tokenizers/t/encode", json!({"texts": ["a"], "dropout": 10})).problem(
        422,
        "invalid_request",
        "from 0 to 0.9",
    );
}

#[test]
fn healing_backs_up_to_the_longest_end_that_a_token_goes_on_from() {
    let server = with_merges();
    let heal =
        |prompt: &str| server.post("/v1/tokenizers/t/heal", json!({"prompt": prompt})).expect(200);
    let ids = |tokens: &[&str]| server.encode("t", tokens).concat();
    assert_eq!(
        heal("x ab"),
        json!({"ids": ids(&["x "]), "removed": "ab", "allowed_ids": ids(&["a", "ab", "abc"])})
    );
    let whole = heal("abc");
    assert_eq!((&whole["ids"], &whole["removed"]), (&json!(ids(&["abc"])), &json!("")));
    assert_eq!(whole["allowed_ids"].as_array().unwrap().len(), 265);
}

#[test]
fn the_vocabulary_is_paged_and_searched() {
    let server = with_merges();
    assert_eq!(server.all("/v1/tokenizers/t/vocabulary?limit=7").len(), 265);
    let found = server.all("/v1/tokenizers/t/vocabulary?search=BC&limit=2");
    assert_eq!(found.iter().map(|entry| &entry["text"]).collect::<Vec<_>>(), ["bc", "abc", "bcd"]);
    assert_eq!(
        server.all("/v1/tokenizers/t/vocabulary?search=%20"),
        [json!({"id": 222, "token": "Ġ", "text": " ", "special": false})]
    );
}

#[test]
fn an_export_is_given_only_where_it_has_the_same_ids() {
    let server = with_merges();
    let file = |name: &str, file: &str| server.get(&format!("/v1/tokenizers/{name}/files/{file}"));
    assert!(file("t", "merges.txt").bytes.starts_with(b"#version: 0.2\nb c\na b\n"));
    assert_eq!(file("t", "vocab.json").expect(200)["abc"], 261);
    assert!(
        String::from_utf8(file("t", "tokenizer.tiktoken").bytes).unwrap().contains("\nYWJj 261\n")
    );
    assert_eq!(
        file("t", "tiktoken.json").expect(200)["special_tokens"],
        json!({"<|endoftext|>": 0, "<|pad|>": 1})
    );
    file("t", "vocab.txt").problem(422, "invalid_tokenizer", "only WordPiece");

    server.run(
        json!({"corpus": "web", "output": "nfc", "train": {"normalizer": "nfc", "holdout": 0}}),
    );
    file("nfc", "tokenizer.tiktoken").problem(422, "invalid_tokenizer", "normalizer");
    file("nfc", "vocab.json").problem(422, "invalid_tokenizer", "model_only");
    file("nfc", "vocab.json?model_only=true").expect(200);
    server.run(json!({
        "corpus": "web",
        "output": "bert",
        "train": {"algorithm": "wordpiece", "pre_tokenizer": "bert", "holdout": 0},
    }));
    assert!(file("bert", "vocab.txt").bytes.starts_with(b"[PAD]\n[UNK]\n"));
    file("bert", "merges.txt").problem(422, "invalid_tokenizer", "byte-level BPE");
}

#[test]
fn the_hub_routes_name_what_is_missing_as_the_hub_does() {
    let server = with_merges();
    let found = server.get("/hub/t/resolve/main/tokenizer.json");
    assert!(found.bytes == server.get("/v1/tokenizers/t/files/tokenizer.json").bytes);
    let commit = found.header("x-repo-commit");
    assert_eq!(
        server.get(&format!("/hub/api/models/t/revision/{commit}")).expect(200)["sha"],
        commit
    );
    for (path, code) in [
        ("t/resolve/main/config.json", "EntryNotFound"),
        ("t/resolve/v2/tokenizer.json", "RevisionNotFound"),
        ("u/resolve/main/tokenizer.json", "RepoNotFound"),
    ] {
        let missing = server.get(&format!("/hub/{path}"));
        assert_eq!((missing.status, missing.header("x-error-code")), (404, code));
    }
}
