//! Cleaning by fields, and across corpora. `tests/python/test_curation.py` has DuckDB check it too.

use std::fs;

use itertools::Itertools;
use serde_json::{Value, json};

use crate::support::text::{documents, jsonl};
use crate::support::{Server, eventually};

fn upload(server: &Server, corpus: &str, records: Value) {
    let records = records.as_array().unwrap().clone();
    server.put(&format!("/v1/corpora/{corpus}/files/a.jsonl"), jsonl(records)).expect(201);
}

/// Returns one member, found by `pointer`, of each item of a list of the corpus.
fn column(server: &Server, list: &str, pointer: &str) -> Value {
    let items = server.all(&format!("/v1/corpora/{list}"));
    items.iter().map(|item| item.pointer(pointer).cloned().unwrap_or_default()).collect()
}

fn clean(server: &Server, corpus: &str, steps: Value) -> (String, Value) {
    let job = server.run(json!({"corpus": corpus, "clean": {"steps": steps}}));
    (job["id"].as_str().unwrap().into(), job)
}

#[test]
fn the_best_copy_is_kept_across_corpora_and_counts_its_whole_cluster() {
    let server = Server::start();
    let text = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen";
    let near = format!("{text} more");
    upload(
        &server,
        "a",
        json!([
            {"id": "a0", "text": "alone", "source_corpus": "earlier"},
            {"id": "a1", "text": text, "date": "2024-01-01"},
            {"id": "a2", "text": near},
        ]),
    );
    upload(
        &server,
        "b",
        json!([
            {"id": "b0", "text": near, "date": "2024-03-01T10:00:00Z"},
            {"id": "b1", "text": text, "date": "2024-03-01 12:00:00+03:00"},
        ]),
    );
    let settings = json!({"keep": {"highest": "date"}, "count_field": "copies"});
    let clean = json!({
        "without": ["gibberish"], "with": {"exact_dedup": settings, "near_dedup": settings},
    });
    let job = server.run(json!({"corpora": ["a", "b"], "output": "out", "clean": clean}));

    assert_eq!(
        column(&server, "out/documents", "/meta"),
        json!([
            {"source_source_corpus": "earlier", "source_corpus": "a", "copies": 1},
            {"date": "2024-03-01T10:00:00Z", "source_corpus": "b", "copies": 4},
        ])
    );
    assert_eq!(
        job["result"]["clean"]["sources"],
        json!([
            {
                "source_corpus": "a", "documents_in": 3, "documents_out": 1, "removed": {
                    "exact_dedup": 2,
                },
            },
            {
                "source_corpus": "b", "documents_in": 2, "documents_out": 1, "removed": {
                    "near_dedup": 1,
                },
            },
        ])
    );
    let [removal] = &server.all("/v1/corpora/out/removed?source_corpus=b")[..] else { panic!() };
    assert_eq!((&removal["id"], &removal["position"]), (&json!("b1"), &json!(4)));
    assert_eq!(removal["duplicate_of"], json!({"corpus": "b", "position": 0, "id": "b0"}));

    let request = json!({"corpora": ["a", "b"], "clean": clean});
    let preview = server.post("/v1/preview", request).expect(200);
    assert_eq!(preview["steps"], job["result"]["clean"]["steps"]);
    assert_eq!(preview["removed"], json!(server.all("/v1/corpora/out/removed")));

    let mut again = job["spec"].clone();
    again["output"] = json!("again");
    assert_eq!(server.run(again)["spec"]["clean"], job["spec"]["clean"]);
}

#[test]
fn against_takes_several_corpora_and_a_flag_keeps_the_duplicates() {
    let server = Server::start();
    server.upload("x", &["red"]);
    server.upload("y", &["tea", "sky"]);
    server.upload("new", &["sky", "fog", "red", "fog"]);
    let (out, _) = clean(&server, "new", json!([{"exact_dedup": {"against": ["x", "y"]}}]));
    let removed = format!("{out}/removed");
    assert_eq!(column(&server, &removed, "/duplicate_of/corpus"), json!(["y", "x", "new"]));
    assert_eq!(column(&server, &removed, "/duplicate_of/position"), json!([1, 0, 1]));

    let step = json!({"against": ["x", "y"], "flag": "why", "when": "text <> 'red'"});
    let (out, job) = clean(&server, "new", json!([{"exact_dedup": step}]));
    let flags = column(&server, &format!("{out}/documents"), "/meta/why");
    assert_eq!(flags, json!(["duplicate", null, null, "duplicate"]));
    let tally = &job["result"]["clean"]["steps"][0];
    assert_eq!((&tally["removed"], &tally["flagged"]), (&json!(0), &json!(2)));
}

#[test]
fn a_larger_sample_holds_the_smaller_however_its_size_is_given() {
    let server = Server::start();
    let record = |n: usize| json!({"id": n, "text": "12345", "side": n.is_multiple_of(4)});
    upload(&server, "web", (0..200).map(record).collect());
    let sample = |settings: Value| {
        let (out, _) = clean(&server, "web", json!([{"sample": settings}]));
        server.all(&format!("/v1/corpora/{out}/documents"))
    };
    let ids = |documents: &[Value]| documents.iter().map(|one| one["id"].clone()).collect_vec();
    let sizes = [json!({"bytes": 54}), json!({"fraction": 0.1}), json!({"documents": 50})];
    let samples = sizes.map(|size| ids(&sample(size)));
    assert_eq!(samples.each_ref().map(Vec::len), [10, 20, 50]);
    assert!(samples.iter().tuple_windows().all(|(a, b)| a.iter().all(|id| b.contains(id))));
    assert_eq!(ids(&server.all("/v1/corpora/web/documents?sample=20&limit=7")), samples[1]);
    assert_ne!(ids(&sample(json!({"fraction": 0.1, "seed": 1}))), samples[1]);

    let sides = |settings| sample(settings).iter().counts_by(|one| one["meta"]["side"] == true);
    assert_eq!(sides(json!({"fraction": 0.1, "by": "side"})), [(true, 5), (false, 15)].into());
    assert_eq!(sides(json!({"documents": 60, "by": "side"})), [(true, 50), (false, 60)].into());
}

#[test]
fn a_missing_field_and_a_wrong_type_are_reported() {
    let server = Server::start();
    upload(
        &server,
        "web",
        json!([{"text": "a", "score": 4}, {"text": "b", "score": "high"}, {"text": "c"}]),
    );
    for (step, reason) in [
        (json!({"filter": {"where": "score >= 3"}}), "condition_null"),
        (json!({"quantile": {"field": "score", "keep_top": 1}}), "no_value"),
    ] {
        let (_, job) = clean(&server, "web", json!([step]));
        let tally = &job["result"]["clean"]["steps"][0];
        assert_eq!(
            (&tally["reasons"], &tally["wrong_types"]),
            (&json!({reason: 2}), &json!({"score": 1}))
        );
        assert!(job["warnings"][0].as_str().unwrap().contains("`score` (1)"), "{job}");
    }

    let (_, job) = clean(&server, "web", json!([{"length": {"min_chars": 9, "when": "scor > 1"}}]));
    assert!(job["warnings"][0].as_str().unwrap().contains("The nearest is `score`"), "{job}");
    let steps = json!([{"filter": {"where": "scroe >= 3"}}]);
    let job = server.submit(json!({"corpus": "web", "clean": {"steps": steps}}));
    let error = &server.ended(&job, "failed")["error"];
    assert!(error["detail"].as_str().unwrap().contains("The nearest is `score`"), "{error}");
}

#[test]
fn a_mistake_in_the_spec_is_refused_at_its_place() {
    let server = Server::start();
    server.upload("web", &["text"]);
    let refused = |spec: Value, pointer: &str, mention: &str| {
        let problem = server.post("/v1/jobs", spec).problem(422, "invalid_request", mention);
        assert_eq!(problem["pointer"], pointer);
    };
    for (step, pointer, mention) in [
        (json!({"filter": {"where": "a >"}}), "filter/where", "position 4"),
        (json!({"length": {"when": "a b"}}), "length/when", "position 3"),
        (json!({"length": {"flag": "text"}}), "length/flag", "not a metadata field"),
        (json!({"length": {"flag": "f", "min": 1}}), "length/min", "unknown field"),
        (json!({"signals": {"flag": "f"}}), "signals/flag", "removes nothing"),
        (json!({"quantile": {"field": "a"}}), "quantile", "exactly one of"),
        (json!({"quantile": {"field": "a", "keep_top": 10}}), "quantile/keep_top", "write 0.1"),
        (json!({"sample": {"fraction": 0.5, "bytes": 9}}), "sample/bytes", "exactly one of"),
        (json!({"set": {"fields": {"id": "1"}}}), "set/fields", "not a metadata field"),
        (json!({"replace": {"pattern": "a(?=b)"}}), "replace/pattern", "look-around"),
        (json!({"replace": {"pattern": "a", "with": "$5"}}), "replace/with", "no group `5`"),
        (json!({"near_dedup": {"against": ["x", "web"]}}), "near_dedup/against/1", "itself"),
    ] {
        let spec = json!({"corpus": "web", "clean": {"steps": [step]}});
        refused(spec, &format!("/clean/steps/0/{pointer}"), mention);
    }
    for (clean, pointer, mention) in [
        (json!({"without": ["c4"]}), "without/0", "not among the preset's steps"),
        (json!({"with": {"filter": {}}}), "with/filter", "To add a step"),
        (json!({"with": {"near_dedup": {"rows": "x"}}}), "with/near_dedup/rows", "invalid type"),
        (json!({"with": {"near_dedup": {"threshold": 0}}}), "with/near_dedup/threshold", "0.05"),
        (json!({"steps": [{"repair": {}}], "without": ["repair"]}), "steps", "adjust a preset"),
    ] {
        refused(json!({"corpus": "web", "clean": clean}), &format!("/clean/{pointer}"), mention);
    }
    refused(json!({"corpus": "web", "corpora": ["web"], "clean": {}}), "/corpora", "not both");
    refused(json!({"corpora": ["web", "web"], "clean": {}}), "/corpora", "twice");
    let unknown = server.post("/v1/jobs", json!({"corpora": ["web", "x"], "clean": {}}));
    assert_eq!(unknown.problem(422, "unknown_input", "`x`")["pointer"], "/corpora/1");
}

#[test]
fn a_changed_threshold_of_a_preset_gets_its_own_bands() {
    let server = Server::start();
    server.upload("web", &["text"]);
    let near = json!({"near_dedup": {"threshold": 0.5, "ignore_licence": true}});
    let resolve = |clean: Value| {
        let request = json!({"corpus": "web", "clean": clean});
        server.post("/v1/preview", request).expect(200)["clean"]["steps"].take()
    };
    let adjusted = resolve(json!({"with": {"near_dedup": {"threshold": 0.5}}}));
    assert_eq!(adjusted[5], resolve(json!({"steps": [near]}))[0]);
}

#[test]
fn only_a_step_that_needs_the_whole_corpus_adds_a_scan() {
    let server = Server::start();
    upload(&server, "web", json!([{"text": "a", "n": 1}]));
    let scans = |steps: Value| {
        let (id, _) = clean(&server, "web", steps);
        let log = server.all(&format!("/v1/jobs/{id}/log"));
        log.iter().filter(|line| line["message"].to_string().contains("`apply_steps`")).count()
    };
    let mut steps = vec![
        json!({"signals": {}}),
        json!({"replace": {"pattern": "a", "with": "b"}}),
        json!({"filter": {"where": "n > 0"}}),
        json!({"sample": {"fraction": 0.5}}),
        json!({"set": {"drop": ["signals"]}}),
    ];
    assert_eq!(scans(json!(steps)), 1);
    steps.insert(2, json!({"quantile": {"field": "n", "keep_top": 0.5}}));
    assert_eq!(scans(json!(steps)), 2);
}

/// Runs every step that reads or writes fields on two corpora, and returns all that the job made.
fn curated(mut server: Server) -> [Value; 4] {
    let texts = documents(700_000);
    for (corpus, step) in [("a", 2), ("b", 3)] {
        let record = |(n, text)| json!({"text": text, "score": n * 7 % 10, "kind": n % 3});
        upload(&server, corpus, texts.iter().enumerate().step_by(step).map(record).collect());
    }
    let spec = json!({"corpora": ["a", "b"], "output": "out", "profile": {"by": "kind"}, "clean": {"steps": [
        {"signals": {}},
        {"replace": {"pattern": "e+", "with": "E", "when": "kind = 0"}},
        {"filter": {"where": "signals.words % 10 > 0"}},
        {"exact_dedup": {"keep": {"highest": "source_corpus"}, "count_field": "copies"}},
        {"quantile": {"field": "score", "keep_top": 0.75, "by": "kind"}},
        {"sample": {"fraction": 0.5, "by": "source_corpus", "flag": "unsampled"}},
        {"set": {"fields": {"weight": "score * copies"}, "drop": ["signals"]}},
        {"sample": {"fraction": 0.9}},
    ]}});
    let mut job = server.run(spec);
    let mut result = job["result"].take();
    result["clean"]["seconds"].take();
    result["profile"]["seconds"].take();
    let [kept, removed, changed] = ["documents", "removed", "changed"]
        .map(|list| server.all(&format!("/v1/corpora/out/{list}")));
    assert_eq!(result["clean"]["documents_in"], kept.len() + removed.len());
    assert_eq!(removed.iter().map(|removal| removal["step"].to_string()).unique().count(), 4);
    server.stop(rustix::process::Signal::TERM);
    [result, kept.into(), removed.into(), changed.into()]
}

#[test]
fn the_output_is_the_same_for_any_thread_count_and_after_a_kill() {
    let expected = curated(Server::with(&["--threads", "1"]));
    assert!(curated(Server::with(&["--threads", "3", "--memory-limit", "256MiB"])) == expected);
    let points = tempfile::tempdir().unwrap();
    for hit in [9, 16] {
        let point = points.path().join("TaskSynced");
        fs::write(&point, hit.to_string()).unwrap();
        let variables = [("CORPUSMILL_CRASH_POINTS", points.path().to_str().unwrap())];
        assert!(curated(Server::with_environment(&[], &variables)) == expected);
        eventually("the worker to have died", || (!point.exists()).then_some(()));
    }
}

#[test]
fn a_field_in_another_case_is_moved_aside_and_not_overwritten() {
    let server = Server::start();
    let records = ["a", "long"].map(|text| json!({"text": text, "Why": "mine", "Of": 1}));
    upload(&server, "web", json!(records));
    let steps =
        json!([{"length": {"min_chars": 2, "flag": "why"}}, {"set": {"fields": {"of.x": "2"}}}]);
    let (out, _) = clean(&server, "web", steps);
    let values = |field| column(&server, &format!("{out}/documents"), &format!("/meta/{field}"));
    assert_eq!(
        [values("source_Why"), values("source_Of")],
        [json!(["mine", "mine"]), json!([1, 1])]
    );
    assert!(values("why")[0].is_string() && values("why")[1].is_null());
}

#[test]
fn a_range_of_strings_has_their_own_order_and_a_long_group_is_masked_whole() {
    let server = Server::start();
    let label = format!("{} someone.private@example-mail.org", "x".repeat(180));
    let records =
        ["2020-01-01 10:00", "2020-01-01"].map(|day| json!({"text": "a", "day": day, "by": label}));
    upload(&server, "web", json!(records));
    let steps = json!([{"sample": {"fraction": 1, "by": "\"by\""}}, {"pii": {}}]);
    let job = server.run(json!({"corpus": "web", "clean": {"steps": steps}, "profile": {}}));
    let result = job["result"].to_string();
    assert!(result.contains(r#"["2020-01-01","2020-01-01 10:00"]"#), "{result}");
    let group = job["result"]["clean"]["steps"][0]["groups"][0]["value"].to_string();
    assert!(group.ends_with("<EMAIL>\""), "{group}");
}
