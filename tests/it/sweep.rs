//! `sweep`, and the samples and mixes that it shares with `train`.

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::documents;

#[test]
fn a_kept_point_is_what_train_gives_and_outlives_its_job() {
    let server = Server::start();
    server.upload("web", &documents(300_000));
    let sweep = json!({
        "algorithms": ["bpe", "unigram", "wordpiece"],
        "pre_tokenizers": ["gpt2", "bert"],
        "vocab_sizes": [900, 600],
        "data_bytes": [20_000, 100_000],
        "holdout": 0.1,
        "seed": 4,
    });
    let job = server.run(json!({"corpus": "web", "sweep": sweep}));
    let path = format!("/v1/jobs/{}", job["id"].as_str().unwrap());
    let result = &job["result"]["sweep"];
    let points = result["points"].as_array().unwrap();
    assert_eq!((points.len(), result["saturation"].as_array().unwrap().len()), (16, 8));
    assert_eq!(server.log().iter().filter(|event| event["stage"] == "count").count(), 2);

    for point in [0, 3, 4, 7, 9, 12].map(|index| &points[index]) {
        let [kept, alone] = ["kept", "alone"].map(|name| format!("{name}{}", point["point"]));
        server
            .post(&format!("{path}/keep"), json!({"name": kept, "point": point["point"]}))
            .expect(201);
        let train = json!({
            "algorithm": point["algorithm"],
            "pre_tokenizer": point["pre_tokenizer"],
            "vocab_size": point["vocab_size"],
            "max_bytes": point["data_bytes"],
            "holdout": 0.1,
            "seed": 4,
        });
        let train_job = server.run(json!({"corpus": "web", "output": alone, "train": train}));
        let trained = &train_job["result"]["train"];
        assert!(
            server.archive(&format!("/v1/tokenizers/{kept}"))
                == server.archive(&format!("/v1/tokenizers/{alone}")),
            "{point}"
        );
        assert_eq!(point["training_bytes"], trained["training_bytes"]);
        assert!(point["training_bytes"].as_u64() <= point["data_bytes"].as_u64());
        for field in ["tokens", "fertility", "renyi_efficiency", "vocabulary_use", "unknown_rate"] {
            assert_eq!(point[field], trained["metrics"][field], "{field}");
        }
    }
    server.post(&format!("{path}/keep"), json!({"name": "x", "point": 16})).problem(
        422,
        "invalid_request",
        "0 to 15",
    );
    let files = server.object_files().len();
    server.delete(&path).expect(204);
    assert_eq!(server.object_files().len(), files - 17);
    assert_eq!(server.get("/v1/tokenizers/kept3").expect(200)["lineage"]["sweep_point"], 3);
    assert_eq!(server.encode("kept3", &["the License"]), server.encode("alone3", &["the License"]));
}

#[test]
fn an_eval_corpus_loses_what_was_trained_on() {
    let server = Server::start();
    server.upload("web", &["one two", "three four"]);
    server.upload("test", &["three four", "five"]);
    let sweep = |name| json!({"corpus": "web", "sweep": {"eval_corpus": name, "holdout": 0}});
    let job = server.run(sweep("test"));
    assert_eq!(job["result"]["sweep"]["points"][0]["bytes"], 4);
    assert!(job["warnings"][0].as_str().unwrap().starts_with("1 documents of `test`"), "{job}");
    assert_eq!(
        server.ended(&server.submit(sweep("web")), "failed")["error"]["code"],
        "no_documents"
    );
}

#[test]
fn a_mix_divides_its_bytes_by_weight_and_reports_a_corpus_that_runs_short() {
    let server = Server::start();
    for (name, count) in [("a", 1000), ("b", 1000), ("c", 20)] {
        server.upload(name, &(0..count).map(|n| format!("{name} {n:08}")).collect::<Vec<_>>());
    }
    let mix = json!([
        {"corpus": "a", "weight": 7},
        {"corpus": "b", "weight": 2},
        {"corpus": "c", "weight": 1},
    ]);
    let job = server
        .run(json!({"train": {"mix": mix, "max_bytes": 10_000, "vocab_size": 270, "holdout": 0}}));
    let entry = |corpus: &str, budget: u32, bytes: u32| {
        json!({
            "corpus": corpus,
            "budget_bytes": budget,
            "training_bytes": bytes,
        })
    };
    assert_eq!(
        job["result"]["train"]["mix"],
        json!([entry("a", 7000, 7000), entry("b", 2000, 2000), entry("c", 1000, 200)])
    );
    assert!(
        job["warnings"][0].as_str().unwrap().starts_with("`c` gave 200 of the 1000 bytes"),
        "{job}"
    );

    let job = server.run(json!({
        "train": {"mix": mix, "max_bytes": 2000, "vocab_size": 270, "holdout": 0.5},
        "evaluate": {},
    }));
    let rows = job["result"]["evaluate"]["metrics"].as_array().unwrap();
    assert_eq!(
        rows.iter().map(|row| row["group"].clone()).collect::<Value>(),
        json!([null, "a", "b", "c"])
    );
}

#[test]
fn a_table_over_the_memory_limit_is_thinned_in_a_way_that_can_be_repeated() {
    let mut rng = fastrand::Rng::with_seed(0);
    let mut word = || (0..8).map(|_| rng.lowercase()).collect::<String>() + " the";
    let texts: Vec<_> =
        (0..300).map(|_| (0..100).map(|_| word()).collect::<Vec<_>>().join(" ")).collect();
    let train = |flags: &[&str], thinning: &Value| {
        let server = Server::with(flags);
        server.upload("web", &texts);
        let job = server.run(json!({
            "corpus": "web",
            "output": "t",
            "train": {"vocab_size": 400, "holdout": 0, "thinning": thinning},
        }));
        (job, server.archive("/v1/tokenizers/t"))
    };
    let (job, thinned) = train(&["--memory-limit", "3MiB"], &Value::Null);
    assert_eq!(
        (&job["result"]["train"]["thinning"], &job["result"]["train"]["distinct_pre_tokens"]),
        (&json!(4), &json!(30_001))
    );
    assert!(job["warnings"][0].as_str().unwrap().contains("Set `thinning` to 4"), "{job}");
    assert!(train(&[], &json!(4)).1 == thinned);
    assert!(train(&[], &Value::Null).1 != thinned);
}

#[test]
fn verdicts_and_plots_use_the_sizes_that_were_reached() {
    let server = Server::start();
    server.upload("web", &documents(300_000));
    let model = json!({"dim": 4096, "layers": 32, "heads": 32, "batch": 64, "time_slope": 0});
    let sweep = json!({
        "holdout": 0.5,
        "data_bytes": [220_000, 260_000, 300_000],
        "vocab_sizes": [300, 32_768, 65_536],
        "model": model,
    });
    let job = server.run(json!({"corpus": "web", "sweep": sweep}));
    let result = &job["result"]["sweep"];
    let last = &result["points"][8];
    assert_eq!(result["points"][6]["training_bytes"], last["training_bytes"]);
    for series in result["saturation"].as_array().unwrap() {
        assert_eq!(
            (&series["status"], &series["data_bytes"]),
            (&json!("not reached"), &Value::Null)
        );
    }
    let found = &result["recommendation"][0];
    let curve = found["curve"].as_array().unwrap();
    let sizes: Vec<_> = curve.iter().map(|size| &size["vocab_size"]).collect();
    assert_eq!(sizes, [&json!(300), &last["trained_vocab_size"]]);
    assert_eq!(found["inference_optimal"], last["trained_vocab_size"]);
    for mention in ["the same sample", "the most that the text could give"] {
        assert!(job["warnings"].to_string().contains(mention), "{}", job["warnings"]);
    }
    let report = server.get(&format!("/v1/jobs/{}/report", job["id"].as_str().unwrap())).bytes;
    let report = String::from_utf8(report).unwrap();
    assert!(!report.contains("saturated at") && !report.contains(">65,536<"));
}
