//! SuperBPE, parity-aware BPE and the lists of untrained tokens, as jobs.
//! `tests/python/test_methods.py` compares them with Hugging Face's libraries.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::{documents, jsonl};

/// Capitals stand for a second language.
fn with_corpora(server: Server) -> Server {
    let texts = documents(400_000);
    let record = |text: &String, is_loud: bool| match is_loud {
        true => json!({"text": text.to_uppercase(), "language": "loud"}),
        false => json!({"text": text, "language": "soft"}),
    };
    let web = texts.iter().enumerate().map(|(index, text)| record(text, index % 10 == 0));
    server.put("/v1/corpora/web/files/a.jsonl", jsonl(web)).expect(201);
    let parallel = texts[..20].iter().cartesian_product([false, true]);
    let parallel = jsonl(parallel.map(|(text, is_loud)| record(text, is_loud)));
    server.put("/v1/corpora/parallel/files/a.jsonl", parallel).expect(201);
    server
}

fn fingerprint(server: &Server, name: &str) -> Value {
    server.get(&format!("/v1/tokenizers/{name}")).expect(200)["fingerprint"].take()
}

#[test]
fn a_sweep_a_kill_and_any_thread_count_give_the_tokenizer_of_train() {
    for (method, settings) in [
        ("superword", json!({"sample_bytes": 150_000})),
        ("parity", json!({"dev_corpus": "parallel", "global_merges": 50, "window": {}})),
    ] {
        let server = with_corpora(Server::with(&["--threads", "1"]));
        let train =
            json!({"vocab_size": 700, "max_bytes": 300_000, "holdout": 0.1, method: settings});
        let spec = json!({"corpus": "web", "output": "t", "train": train});
        let job = server.run(spec.clone());
        assert_eq!(server.get("/v1/tokenizers/t").expect(200)["encoder"], "fast");
        if method == "superword" {
            let sampled = job["result"]["train"]["superword_sample_bytes"].as_u64().unwrap();
            assert!((140_000..=150_000).contains(&sampled));
            assert_eq!(job["spec"]["train"]["superword"]["from_size"], 630);
        }

        let sweep = json!({
            "vocab_sizes": [500, 700, 800],
            "data_bytes": [100_000, 300_000],
            "holdout": 0.1,
            method: settings,
        });
        let swept = server.run(json!({"corpus": "web", "sweep": sweep}));
        let tokens = &swept["result"]["sweep"]["points"][3]["tokens"];
        assert_eq!(tokens, &job["result"]["train"]["metrics"]["tokens"]);
        let keep = format!("/v1/jobs/{}/keep", swept["id"].as_str().unwrap());
        server.post(&keep, json!({"name": "kept", "point": 3})).expect(201);
        assert_eq!(fingerprint(&server, "kept"), fingerprint(&server, "t"));

        let points = tempfile::tempdir().unwrap();
        fs::write(points.path().join("TaskSynced"), "4").unwrap();
        let variables = [("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())];
        let killed = with_corpora(Server::with_environment(&["--threads", "3"], &variables));
        assert_eq!(killed.run(spec)["attempt"], 2);
        assert_eq!(fingerprint(&killed, "t"), fingerprint(&server, "t"));
    }
}

#[test]
fn a_mistake_in_the_settings_or_in_the_languages_says_what_it_is() {
    let server = with_corpora(Server::start());
    let parity = json!({"dev_corpus": "parallel"});
    for (train, pointer) in [
        (json!({"superword": {"from_size": 32_768}}), "superword/from_size"),
        (json!({"superword": {}, "algorithm": "unigram"}), "superword"),
        (json!({"superword": {}, "pre_tokenizer": "identity"}), "pre_tokenizer"),
        (json!({"superword": {}, "parity": parity}), "parity"),
        (
            json!({"parity": {"dev_corpus": "parallel", "global_merges": 40_000}}),
            "parity/global_merges",
        ),
        (json!({"parity": {"dev_corpus": "absent"}}), "parity/dev_corpus"),
        (
            json!({"parity": {"dev_corpus": "parallel", "window": {"size": 0}}}),
            "parity/window/size",
        ),
    ] {
        let problem = server.post("/v1/jobs", json!({"corpus": "web", "train": train})).expect(422);
        assert_eq!(problem["pointer"], format!("/train/{pointer}"));
    }
    let train = |parity| json!({"corpus": "web", "train": {"vocab_size": 300, "parity": parity}});
    let misspelled = server.submit(train(json!({"dev_corpus": "parallel", "group_by": "lang"})));
    assert!(server.ended(&misspelled, "failed")["error"].to_string().contains("`(missing)`"));
    let more = jsonl(["loud", "third"].map(|language| json!({"text": "a", "language": language})));
    server.put("/v1/corpora/parallel/files/b.jsonl", more).expect(201);
    let warnings = server.run(train(parity))["warnings"].to_string();
    assert!(
        warnings.contains("no training text in `third`") && warnings.contains("differ in their")
    );
}

#[test]
fn a_language_that_no_merge_can_help_gets_a_warning_and_its_remedy_works() {
    let server = Server::start();
    let texts = documents(60_000);
    let corpus = |accented: &str| {
        let spelled = [("a", "e"), ("b", "y"), ("c", accented)];
        let record = |(text, (language, letter)): (&String, (&str, &str))| {
            json!({
                "text": text.replace('e', letter), "language": language,
            })
        };
        jsonl(texts.iter().cartesian_product(spelled).map(record))
    };
    server.put("/v1/corpora/web/files/a.jsonl", corpus("é")).expect(201);
    server.put("/v1/corpora/parallel/files/a.jsonl", corpus("e\u{301}")).expect(201);
    for (normalizer, warns) in [(None, true), (Some("nfc"), false)] {
        let parity = json!({"dev_corpus": "parallel"});
        let train = json!({"vocab_size": 600, "normalizer": normalizer, "parity": parity});
        let warnings = server.run(json!({"corpus": "web", "train": train}))["warnings"].to_string();
        assert_eq!(warnings.contains("of its merges from `c`"), warns, "{warnings}");
    }
}

#[test]
fn superwords_before_a_number_are_reachable_and_an_early_transition_gets_a_warning() {
    let server = Server::start();
    server.upload("web", &["The act of 1930 and the act of 1931. ".repeat(50)]);
    let train = json!({"vocab_size": 1000, "holdout": 0, "superword": {}});
    let job = server.run(json!({"corpus": "web", "output": "t", "train": train}));
    assert!(job["warnings"].to_string().contains("began to cross spaces at"));
    let job = server.run(json!({"corpus": "web", "tokenizer": "t", "evaluate": {}}));
    assert_eq!(job["result"]["evaluate"]["untrained"][0]["unreachable"]["count"], 13);
}

#[test]
fn evaluate_lists_the_tokens_that_would_stay_untrained() {
    let server = Server::start();
    // `bc` is always merged first, so nothing gives `ab` and `c`. A digit never follows a letter.
    let merges = ["b c", "a b", "ab c", "x y", "xy z", "q q", "a 1", "1 2"];
    let made = merges.map(|merge| merge.replace(' ', ""));
    let tokens = "abcxyzqĠÀ0123456789".chars().map(String::from).chain(made);
    let vocab: serde_json::Map<_, _> = tokens.zip((0..).map(Value::from)).collect();
    let byte_level = json!({"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true});
    let file = json!({
        "pre_tokenizer": byte_level,
        "decoder": byte_level,
        "model": {"type": "BPE", "vocab": vocab, "merges": merges},
    });
    server.put("/v1/tokenizers/t", file.to_string()).expect(201);
    server.upload("web", &["xyz ".repeat(30) + "qq qq", "xyz ".repeat(30)]);
    let job = server.run(json!({"corpus": "web", "tokenizer": "t", "evaluate": {}}));
    let result = &job["result"]["evaluate"];
    let listed = |kind: &str| {
        let tokens = result["untrained"][0][kind]["tokens"].as_array().unwrap();
        tokens.iter().map(|token| token["token"].as_str().unwrap()).join(" ")
    };
    assert_eq!(
        ["unreachable", "intermediate", "single_document"].map(listed),
        ["À abc a1", "xy", "qq"]
    );
    assert!((0.9..0.99).contains(&result["metrics"][0]["digit_consistency"].as_f64().unwrap()));
    let report = server.get(&format!("/v1/jobs/{}/report", job["id"].as_str().unwrap()));
    assert!(String::from_utf8(report.bytes).unwrap().contains("may stay untrained"));
}
