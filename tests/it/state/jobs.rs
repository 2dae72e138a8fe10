//! Submitting, waiting for, canceling and retrying jobs.

use serde_json::{Value, json};

use crate::support::text::{documents, whole_job};
use crate::support::{Hold, Server};

/// Starts a server whose corpus `web` has several shards, and holds the last of them.
fn held(flags: &[&str]) -> (Server, Hold) {
    let server = Server::with(flags);
    server.upload("web", &documents(1_000_000));
    let hold = Hold::last_shard(&server);
    (server, hold)
}

#[test]
fn the_quick_start() {
    let server = Server::start();
    server.upload("web", &documents(300_000));
    let reply = server.post(
        "/v1/jobs?wait=600",
        json!({"corpus": "web", "output": "run1", "clean": {}, "train": {}, "pack": {}}),
    );
    let job = reply.expect(200);
    assert_eq!(
        (&job["state"], &job["attempt"], &job["error"]),
        (&json!("succeeded"), &json!(1), &json!(null))
    );
    assert_eq!(server.get(reply.header("location")).expect(200), job);
    assert_eq!(job["result"]["pack"]["documents"], job["result"]["clean"]["documents_out"]);
    assert_eq!(job["progress"]["done"], job["progress"]["total"]);
    let times = ["created_at", "started_at", "finished_at"]
        .map(|time| humantime::parse_rfc3339(job[time].as_str().unwrap()).unwrap());
    assert!(times.is_sorted());
    assert!(server.all("/v1/tokenizers/run1/metrics")[0]["bytes_per_token"].as_f64() > Some(3.0));

    let changed = json!({"corpus": "web", "output": "run1", "train": {"vocab_size": 300}});
    let problem =
        server.post("/v1/jobs", changed).problem(409, "name_taken", "tokenizer named `run1`");
    assert_eq!(problem["pointer"], "/output");
}

#[test]
fn validating_fills_in_every_default_and_stores_nothing() {
    let server = Server::start();
    server.upload("web", &["a"]);
    let request = json!({
        "corpus": "web",
        "output": "o",
        "clean": {"preset": "code"},
        "train": {},
        "evaluate": {},
        "pack": {},
    });
    let spec = server.post("/v1/jobs/validate", request).expect(200);
    let expected = json!({
        "corpus": "web",
        "corpus_fingerprint": server.get("/v1/corpora/web").expect(200)["fingerprint"],
        "tokenizer": null,
        "output": "o",
        "import": null,
        "train_classifier": null,
        "profile": null,
        "clean": {
            "preset": "code",
            "steps": [
                {"pii": {"emails": false, "ip_addresses": false, "secrets": true, "fields": []}},
                {"exact_dedup": {"against": null, "keep": "first", "count_field": null}},
                {
                    "near_dedup": {
                        "threshold": 0.8,
                        "shingle_unit": "character",
                        "shingle_size": 24,
                        "bands": 16,
                        "rows": 6,
                        "keep": "first",
                        "verify": true,
                        "ignore_symbols": false,
                        "ignore_licence": true,
                        "against": null,
                        "count_field": null,
                    },
                },
            ],
        },
        "train": {
            "algorithm": "bpe",
            "vocab_size": 32768,
            "pre_tokenizer": "gpt4",
            "special_tokens": ["<|endoftext|>", "<|pad|>"],
            "holdout": 0.01,
            "seed": 0,
            "normalizer": null,
            "min_frequency": 0,
            "max_token_bytes": 4096,
            "max_bytes": null,
            "mix": null,
            "thinning": null,
            "base": null,
            "keep_marks": false,
        },
        "evaluate": {
            "tokenizers": [],
            "baseline": null,
            "group_by": null,
            "segmentation": "merges",
            "reference_group": null,
            "morphology": null,
            "cognitive": null,
            "list_unused": 20,
        },
        "sweep": null,
        "export": null,
        "pack": {
            "trainer": null,
            "sequence_length": 2048,
            "strategy": "best_fit",
            "validation_fraction": 0.1,
            "seed": 0,
            "pad": true,
            "eos_token": "<|endoftext|>",
            "pad_token": "<|pad|>",
            "bos_token": null,
            "dropout": 0.0,
            "format": "arrow",
            "position_ids": false,
            "labels": false,
            "max_file_bytes": null,
        },
    });
    assert_eq!(spec, expected);
    assert_eq!(server.all("/v1/jobs"), [] as [Value; 0]);
    assert_eq!(server.post("/v1/jobs", spec).expect(202)["spec"], expected);
}

#[test]
fn a_bad_spec_gets_the_same_error_from_both_routes() {
    let server = Server::start();
    server.upload("web", &["a"]);
    server.put("/v1/corpora/empty/files/a", "").expect(201);
    let invalid =
        |fields: Value, pointer, mention| (fields, 422, "invalid_request", pointer, mention);
    for (mut spec, status, code, pointer, mention) in [
        invalid(json!({}), "", "no operation"),
        invalid(json!({"train": []}), "/train", "not a list"),
        invalid(json!({"trian": {}}), "/trian", "unknown field `trian`"),
        invalid(json!({"train": {"vocab": 5}}), "/train/vocab", "`vocab_size`"),
        invalid(json!({"train": {"vocab_size": 257}}), "/train/vocab_size", "from 258"),
        invalid(json!({"train": {"vocab_size": "32k"}}), "/train/vocab_size", "32k"),
        invalid(
            json!({"train": {"algorithm": "wordpiece", "vocab_size": 500}}),
            "/train/vocab_size",
            "from 514",
        ),
        invalid(json!({"train": {"pre_tokenizer": "bert"}}), "/train/pre_tokenizer", "`wordpiece`"),
        invalid(
            json!({"train": {"mix": [{"corpus": "web", "weight": 1}], "max_bytes": 9}}),
            "/corpus",
            "Remove",
        ),
        invalid(
            json!({"corpus": null, "train": {"mix": [{"corpus": "web", "weight": 1}]}}),
            "/train/max_bytes",
            "needs",
        ),
        invalid(
            json!({"corpus": null, "train": {"mix": [{"corpus": "web", "weight": 0}]}}),
            "/train/mix/0/weight",
            "over 0",
        ),
        invalid(json!({"train": {"mix": []}, "clean": {}}), "/clean", "of its own"),
        invalid(json!({"corpus": null, "clean": {}}), "/corpus", "`corpus`"),
        invalid(json!({"sweep": {"data_bytes": [1, 2]}}), "/sweep/data_bytes", "only 1 bytes"),
        invalid(json!({"sweep": {"vocab_sizes": [300, 9]}}), "/sweep/vocab_sizes/1", "from 258"),
        invalid(
            json!({
                "sweep": {
                    "algorithms": ["bpe", "unigram"],
                    "vocab_sizes": (300..500).collect::<Vec<_>>(),
                },
            }),
            "/sweep",
            "limit is 256",
        ),
        invalid(
            json!({"sweep": {"model": {"dim": 8, "layers": 0, "heads": 1}}}),
            "/sweep/model/layers",
            "at least 1",
        ),
        invalid(json!({"sweep": {"holdout": 0}}), "/sweep/holdout", "`eval_corpus`"),
        invalid(json!({"train": {"holdout": 1}}), "/train/holdout", "under 1"),
        invalid(json!({"train": {"pre_tokenizer": "gpt5"}}), "/train/pre_tokenizer", "`o200k`"),
        invalid(
            json!({"train": {"pre_tokenizer": {"regex": "("}}}),
            "/train/pre_tokenizer/regex",
            "compile",
        ),
        invalid(
            json!({"train": {"special_tokens": ["<s>", "<s>"]}}),
            "/train/special_tokens/1",
            "twice",
        ),
        invalid(json!({"train": {"special_tokens": ["a"]}}), "/train/special_tokens/0", "byte"),
        invalid(json!({"train": {"special_tokens": []}, "pack": {}}), "/pack/eos_token", "no EOS"),
        invalid(
            json!({"train": {}, "pack": {"bos_token": "<s>"}}),
            "/pack/bos_token",
            "special_tokens",
        ),
        invalid(
            json!({"train": {}, "pack": {"sequence_length": 0}}),
            "/pack/sequence_length",
            "from 2",
        ),
        invalid(json!({"train": {}, "pack": {"strategy": 5}}), "/pack/strategy", "5"),
        invalid(json!({"train": {}, "tokenizer": "t"}), "/tokenizer", "evaluate.tokenizers"),
        invalid(json!({"pack": {}}), "/tokenizer", "needs a tokenizer"),
        invalid(json!({"clean": {"steps": [{"normalise": {}}]}}), "/clean/steps/0", "`normalize`"),
        invalid(
            json!({"clean": {"steps": ["exact_dedup"]}}),
            "/clean/steps/0/exact_dedup",
            "object",
        ),
        invalid(
            json!({"clean": {"steps": [{"normalize": {"from": "nfc"}}]}}),
            "/clean/steps/0/normalize/from",
            "`form`",
        ),
        invalid(json!({"clean": {"preset": "default", "steps": []}}), "/clean/steps", "not both"),
        invalid(json!({"clean": {}, "output": "../x"}), "/output", "not a valid name"),
        (json!({"corpus": "absent", "clean": {}}), 422, "unknown_input", "/corpus", "`absent`"),
        (
            json!({"evaluate": {"tokenizers": ["absent"]}}),
            422,
            "unknown_input",
            "/evaluate/tokenizers/0",
            "`absent`",
        ),
        (json!({"corpus": "empty", "clean": {}}), 422, "no_documents", "/corpus", "empty"),
        (
            json!({"corpus_fingerprint": "0", "clean": {}}),
            409,
            "fingerprint_mismatch",
            "/corpus_fingerprint",
            "`web`",
        ),
        (json!({"output": "web", "clean": {}}), 409, "name_taken", "/output", "`web`"),
    ] {
        spec.as_object_mut().unwrap().entry("corpus").or_insert("web".into());
        let problem = server.post("/v1/jobs", spec.clone()).problem(status, code, mention);
        assert_eq!(problem["pointer"], pointer, "{spec}");
        assert_eq!(server.post("/v1/jobs/validate", spec).expect(status), problem);
    }
    assert_eq!(server.all("/v1/jobs"), [] as [Value; 0]);
}

#[test]
fn an_idempotency_key_returns_the_first_job_for_as_long_as_it_lives() {
    let server = Server::start();
    server.upload("web", &["a"]);
    let send = |body: &'static str| {
        server.request("POST", "/v1/jobs?wait=300", &[("idempotency-key", "k")], body)
    };
    let body = r#"{"corpus": "web", "output": "out", "clean": {}}"#;
    let jobs = std::thread::scope(|scope| {
        [(); 4]
            .map(|()| scope.spawn(|| send(body).expect(200)))
            .map(|thread| thread.join().unwrap())
    });
    assert_eq!(server.all("/v1/jobs"), jobs[..1]);

    server.delete("/v1/corpora/web").expect(204);
    assert_eq!(send(r#"{"clean":{},"output":"out","corpus":"web"}"#).expect(200), jobs[3]);
    send(r#"{"corpus": "out", "clean": {}}"#).problem(
        422,
        "idempotency_mismatch",
        jobs[0]["id"].as_str().unwrap(),
    );
    send("nonsense").problem(422, "idempotency_mismatch", "");
    server.delete(&format!("/v1/jobs/{}", jobs[0]["id"].as_str().unwrap())).expect(204);
    send(body).problem(422, "unknown_input", "`web`");
}

#[test]
fn a_running_job_shows_progress_and_holds_its_inputs_and_names() {
    let (server, hold) = held(&[]);
    let path = server.submit(whole_job("web", "out"));
    let progress = server.under_way(&path)["progress"].take();
    assert_eq!(
        ["operation", "stage", "unit"].map(|field| &progress[field]),
        ["clean", "apply_steps", "bytes"]
    );
    let [done, total, rate, eta] = ["done", "total", "per_second", "eta_seconds"]
        .map(|field| progress[field].as_f64().unwrap());
    assert!(done < total && (eta - (total - done) / rate).abs() < 0.1, "{progress}");
    assert_eq!(server.get(&format!("{path}?wait=0.05")).expect(200)["state"], "running");

    for resource in ["corpora/web", "corpora/web/files/a.jsonl", "datasets/out"] {
        server.delete(&format!("/v1/{resource}")).problem(409, "in_use", "Job");
    }
    server.delete(&path).problem(409, "wrong_state", "Cancel it first");
    server.post(&format!("{path}/retry"), json!(null)).problem(409, "wrong_state", "running");
    server.get("/v1/corpora/out").problem(404, "not_found", "not made yet");
    server.put("/v1/corpora/out/files/a", "").problem(409, "name_taken", "reserved");
    server.post("/v1/jobs", json!({"corpus": "web", "output": "out", "train": {}})).problem(
        409,
        "name_taken",
        "reserved",
    );

    let before = server.get("/v1/corpora/web").expect(200);
    server.put("/v1/corpora/web/files/0", "{\"text\": \"late\"}").expect(201);
    hold.release(true);
    assert_eq!(
        server.ended(&path, "succeeded")["result"]["clean"]["documents_in"],
        before["documents"]
    );
    server.post(&format!("{path}/cancel"), json!(null)).problem(409, "wrong_state", "succeeded");
}

#[test]
fn jobs_wait_for_outputs_and_fail_with_their_dependencies() {
    let (server, hold) = held(&[]);
    let clean = server.submit(json!({"corpus": "web", "output": "cleaned", "clean": {}}));
    let train =
        server.submit(json!({"corpus": "cleaned", "output": "t", "train": {"vocab_size": 300}}));
    let pack = server.submit(json!({"corpus": "web", "tokenizer": "t", "pack": {}}));
    server.under_way(&clean);
    assert_eq!(
        server
            .all("/v1/jobs?state=queued&limit=1")
            .iter()
            .map(|job| format!("/v1/jobs/{}", job["id"].as_str().unwrap()))
            .collect::<Vec<_>>(),
        [&*pack, &*train]
    );

    assert_eq!(
        server.post(&format!("{clean}/cancel"), json!(null)).expect(200)["state"],
        "canceled"
    );
    for waiter in [&train, &pack] {
        assert_eq!(server.ended(waiter, "failed")["error"]["code"], "dependency_failed");
    }
    server.post(&format!("{train}/retry"), json!(null)).problem(422, "unknown_input", "`cleaned`");
    server.workers().into_iter().for_each(super::recovery::wait_for_exit);

    for job in [&clean, &train, &pack] {
        assert_eq!(
            server.post(&format!("{job}/retry"), json!(null)).expect(202)["error"],
            json!(null)
        );
    }
    let wrong_fingerprint =
        server.submit(json!({"corpus": "cleaned", "corpus_fingerprint": "0", "clean": {}}));
    let wrong_eos =
        server.submit(json!({"corpus": "web", "tokenizer": "t", "pack": {"eos_token": "</s>"}}));
    hold.release(true);
    server.ended(&pack, "succeeded");
    assert_eq!(
        server.ended(&train, "succeeded")["spec"]["corpus_fingerprint"],
        server.get("/v1/corpora/cleaned").expect(200)["fingerprint"]
    );
    assert_eq!(server.ended(&wrong_fingerprint, "failed")["error"]["code"], "fingerprint_mismatch");
    assert_eq!(server.ended(&wrong_eos, "failed")["error"]["pointer"], "/pack/eos_token");
}

#[test]
fn failure_keeps_finished_outputs_and_frees_the_other_names() {
    let server = Server::start();
    server.upload("web", &[""]);
    let path = server.submit(whole_job("web", "out"));
    let job = server.ended(&path, "failed");
    assert_eq!(job["result"].as_object().unwrap().keys().collect::<Vec<_>>(), ["clean"]);
    assert_eq!(server.texts("out"), [""]);

    server.upload("other", &["a b c"]);
    server.run(json!({"corpus": "other", "output": "out", "train": {}}));
    server.post(&format!("{path}/retry"), json!(null)).problem(409, "name_taken", "tokenizer");
    server.delete("/v1/tokenizers/out").expect(204);
    server.delete("/v1/corpora/out").expect(204);
    server.upload("out", &["not what it made"]);
    server.post(&format!("{path}/retry"), json!(null)).problem(
        422,
        "unknown_input",
        "no longer the one",
    );
}

#[test]
fn a_short_job_does_not_wait_behind_a_full_queue() {
    let (server, _hold) = held(&["--max-jobs", "1"]);
    server.under_way(&server.submit(json!({"corpus": "web", "clean": {}})));
    server.upload("long", &["a".repeat(33 << 20)]);
    let long = server.submit(json!({"corpus": "long", "clean": {}}));
    server.upload("short", &["a"]);
    server.run(json!({"corpus": "short", "clean": {}}));
    assert_eq!(server.get(&long).expect(200)["state"], "queued");
}
