//! `clean` and its ledger.

use std::collections::HashMap;

use serde_json::json;

use crate::support::Server;
use crate::support::text::{documents, jsonl};

#[test]
fn only_true_duplicates_are_removed_and_the_ledger_names_what_was_kept() {
    let server = Server::start();
    let texts = [
        "red",
        "sky",
        "red",
        "",
        "good morning",
        "e\u{301}",
        "ข้าว",
        "ขาว",
        "é",
        "你好，世界！10⁶ Łódź น้ำ 👩\u{200d}👧\t",
    ];
    let records = texts
        .iter()
        .enumerate()
        .map(|(n, text)| json!({"id": format!("d{n}"), "text": text, "n": n}));
    server.put("/v1/corpora/web/files/a", jsonl(records)).expect(201);
    let job = server.run(json!({
        "corpus": "web",
        "output": "out",
        "clean": {"steps": [{"normalize": {}}, {"exact_dedup": {}}]},
    }));

    let result = &job["result"]["clean"];
    assert_eq!(
        result["steps"],
        json!([
            {"step": "normalize", "removed": 0, "changed": 1, "reasons": {}},
            {
                "step": "exact_dedup",
                "removed": 2,
                "changed": 0,
                "reasons": {"duplicate": 2},
                "clusters": {
                    "histogram": [{"size": 2, "clusters": 2}],
                    "largest": [
                        {"size": 2, "kept": {"corpus": "web", "position": 0, "id": "d0"}},
                        {"size": 2, "kept": {"corpus": "web", "position": 5, "id": "d5"}},
                    ],
                },
            },
        ])
    );
    let kept = ["red", "sky", "", "good morning", "é", "ข้าว", "ขาว", texts[9]];
    assert_eq!(server.texts("out"), kept);
    assert_eq!((&result["documents_in"], &result["documents_out"]), (&json!(10), &json!(8)));
    assert_eq!(
        (&result["bytes_in"], &result["bytes_out"]),
        (&json!(texts.concat().len()), &json!(kept.concat().len()))
    );
    assert_eq!(
        server.all("/v1/corpora/out/documents")[4],
        json!({"position": 4, "id": "d5", "text": "é", "meta": {"n": 5}})
    );
    assert_eq!(
        server.all("/v1/corpora/out/removed?id=d8"),
        [json!({
            "position": 8,
            "id": "d8",
            "step": "exact_dedup",
            "reason": "duplicate",
            "value": null,
            "limit": null,
            "duplicate_of": {"corpus": "web", "position": 5, "id": "d5"},
            "similarity": 1.0,
            "excerpt": "é",
        })]
    );
    for (query, count) in
        [("step=exact_dedup&reason=duplicate", 2), ("step=normalize", 0), ("reason=other", 0)]
    {
        assert_eq!(server.all(&format!("/v1/corpora/out/removed?{query}")).len(), count, "{query}");
    }
    server.put("/v1/corpora/out/files/more", "{\"text\": \"x\"}").problem(
        409,
        "immutable",
        "A job made",
    );
}

#[test]
fn duplicates_are_found_across_shards_and_files() {
    let server = Server::start();
    let texts = documents(2_000_000);
    server.upload("web", &texts);
    server
        .put("/v1/corpora/web/files/b", jsonl(texts[..50].iter().map(|text| json!({"text": text}))))
        .expect(201);
    server
        .run(json!({"corpus": "web", "output": "out", "clean": {"steps": [{"exact_dedup": {}}]}}));
    server.delete("/v1/corpora/web").expect(204);

    let mut first = HashMap::new();
    let mut kept = Vec::new();
    let mut removed = Vec::new();
    for (position, text) in texts.iter().chain(&texts[..50]).enumerate() {
        match *first.entry(text).or_insert(position) {
            original if original == position => kept.push(text.clone()),
            original => {
                removed.push(json!([position, original, format!("a.jsonl:{}", original + 1)]))
            }
        }
    }
    assert_eq!(server.texts("out"), kept);
    let ledger = server.all("/v1/corpora/out/removed?limit=37");
    let ledger: Vec<_> = ledger
        .iter()
        .map(|r| json!([r["position"], r["duplicate_of"]["position"], r["duplicate_of"]["id"]]))
        .collect();
    assert_eq!(ledger, removed);
}

#[test]
fn steps_run_in_order_and_may_repeat() {
    let server = Server::start();
    server.upload("web", &["ﬁn", "fin", "fin", "ﬁn", "fin", "é²"]);
    let steps = json!([
        {"exact_dedup": {}},
        {"normalize": {"form": "NFKC"}},
        {"exact_dedup": {}},
        {"normalize": {"form": "nfd"}},
    ]);
    let job = server.run(json!({"corpus": "web", "output": "out", "clean": {"steps": steps}}));
    assert_eq!(server.texts("out"), ["fin", "e\u{301}2"]);
    let tallies = job["result"]["clean"]["steps"]
        .as_array()
        .unwrap()
        .iter()
        .map(|step| json!([step["removed"], step["changed"]]));
    assert_eq!(tallies.collect::<serde_json::Value>(), json!([[3, 0], [0, 2], [1, 0], [0, 1]]));
}

#[test]
fn a_step_that_removes_most_documents_is_named_in_a_warning() {
    let server = Server::start();
    server.upload("web", &["a", "a", "a", "a", "b"]);
    let job = server.run(json!({"corpus": "web", "clean": {}}));
    assert!(
        job["warnings"][0].as_str().unwrap().contains("`exact_dedup` removed 3 of the 5"),
        "{job}"
    );
    assert_eq!(job["result"]["clean"]["corpus"], job["id"]);
}

#[test]
fn a_step_that_removes_most_of_one_file_is_named_and_one_that_leaves_nothing_fails() {
    let server = Server::start();
    server.upload("web", &(0..20).map(|n| format!("long enough {n}")).collect::<Vec<_>>());
    server
        .put("/v1/corpora/web/files/menus.txt?documents=line", "Home\nNews\nlong enough too")
        .expect(201);
    let clean = |min_chars: u32| {
        json!({
            "corpus": "web",
            "clean": {"steps": [{"length": {"min_chars": min_chars}}]},
        })
    };
    let job = server.run(clean(5));
    assert_eq!(
        job["warnings"],
        json!(["`length` removed 2 of the 3 documents of the file `menus.txt`."])
    );
    let removed =
        server.all(&format!("/v1/corpora/{}/removed", job["id"].as_str().unwrap())).remove(0);
    assert_eq!(
        ["step", "reason", "value", "limit"].map(|field| removed[field].clone()),
        [json!("length"), json!("too_short"), json!(4.0), json!(5.0)]
    );

    let error = server.ended(&server.submit(clean(500)), "failed")["error"].take();
    assert!(
        error["code"] == "no_documents"
            && error["detail"].as_str().unwrap().contains("`length` removed all 23"),
        "{error}"
    );
}

#[test]
fn language_is_annotated_beside_what_came_and_can_be_filtered() {
    let server = Server::start();
    let records = [
        json!({
            "text": "The weather was so good that we walked all the way to the lake.",
            "language": "en",
        }),
        json!({"text": "Das Wetter war so schön, dass wir bis zum See gelaufen sind."}),
        json!({"text": "12345"}),
    ];
    server.put("/v1/corpora/web/files/a", jsonl(records)).expect(201);
    let steps = json!([
        {"language": {"keep": ["eng", "und"]}},
        {"exact_dedup": {}},
        {"normalize": {"lowercase": true}},
    ]);
    let job = server.run(json!({"corpus": "web", "output": "out", "clean": {"steps": steps}}));
    assert_eq!(job["result"]["clean"]["steps"][0]["reasons"], json!({"language_deu": 1}));
    let documents = server.all("/v1/corpora/out/documents");
    assert_eq!(
        documents[0]["meta"],
        json!({"source_language": "en", "language": "eng", "language_score": 1.0})
    );
    assert_eq!(documents[1]["meta"], json!({"language": "und", "language_score": 0.0}));
}

#[test]
fn a_setting_out_of_range_is_pointed_at() {
    let server = Server::start();
    server.upload("web", &["a"]);
    for (step, pointer, mention) in [
        (json!({"fineweb": {"max_short_lines": 67}}), "fineweb/max_short_lines", "from 0 to 1"),
        (
            json!({"gopher_repetition": {"max_top_ngram_chars": [0.1, -1, 0.1]}}),
            "gopher_repetition/max_top_ngram_chars/1",
            "from 0 to 1",
        ),
        (json!({"gopher_quality": {"max_words": 10}}), "gopher_quality/min_words", "`max_words`"),
        (json!({"length": {"min_chars": -1}}), "length/min_chars", "-1"),
        (json!({"repeats": {"min_length": 2}}), "repeats/min_length", "at least 4"),
        (json!({"language": {"keep": ["eng", "de"]}}), "language/keep/1", "deu (German)"),
        (json!({"language": {"keep": ["en-GB"]}}), "language/keep/0", "mean `eng`"),
        (json!({"gibberish": {"embed_all": true}}), "gibberish/embed_all", "embedding"),
        (
            json!({"gibberish": {"examples": {"clean": "web", "gibberish": "absent"}}}),
            "gibberish/examples/gibberish",
            "`absent`",
        ),
    ] {
        for route in ["/v1/jobs", "/v1/preview"] {
            let problem = server
                .post(route, json!({"corpus": "web", "clean": {"steps": [{"pii": {}}, step]}}))
                .expect(422);
            assert!(
                problem["pointer"] == format!("/clean/steps/1/{pointer}")
                    && problem["detail"].as_str().unwrap().contains(mention),
                "{problem}"
            );
        }
    }
}

#[test]
fn a_preview_shows_what_the_job_then_does_and_stores_nothing() {
    let server = Server::start();
    let mut texts = documents(600_000);
    texts[7] = format!("{}cafÃ©", "word ".repeat(100));
    server.upload("web", &texts);
    let stored = server.stored_files();
    let preview = server
        .post(
            "/v1/preview",
            json!({"corpus": "web", "clean": {"preset": "web"}, "documents": 10_000}),
        )
        .expect(200);
    let small = server.post("/v1/preview", json!({"corpus": "web", "documents": 40})).expect(200);
    assert_eq!(server.stored_files(), stored);

    let job = server.run(json!({"corpus": "web", "output": "out", "clean": {"preset": "web"}}));
    for field in ["documents_in", "documents_out", "bytes_in", "bytes_out", "steps"] {
        assert_eq!(preview[field], job["result"]["clean"][field], "{field}");
    }
    let ledger = server.all("/v1/corpora/out/removed?limit=1000");
    let examples = preview["removed"].as_array().unwrap();
    assert!(examples.len() > 5 && examples.iter().all(|example| ledger.contains(example)));
    let repaired = preview["changed"]
        .as_array()
        .unwrap()
        .iter()
        .find(|change| change["step"] == "repair")
        .unwrap();
    assert!(
        repaired["position"] == 7
            && repaired["before"].as_str().unwrap().ends_with("word cafÃ©")
            && repaired["after"].as_str().unwrap().ends_with("word café"),
        "{repaired}"
    );

    assert_eq!(small["documents_in"], 40);
    assert!(
        small["changed"]
            .as_array()
            .unwrap()
            .iter()
            .any(|change| change["position"].as_u64() > Some(100))
    );
    server.post("/v1/preview", json!({"corpus": "web", "documents": 0})).problem(
        422,
        "invalid_request",
        "`documents`",
    );
}

#[test]
fn examples_fit_the_classifier_to_noise_that_it_would_keep() {
    let server = Server::start();
    let mut rng = fastrand::Rng::with_seed(1);
    let mut gibberish = |_| {
        (0..60)
            .map(|_| rng.choice(["bana", "nana", "lolo", "tika", "mumu"]).unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    server.upload("noise", &(0..20).map(&mut gibberish).collect::<Vec<_>>());
    server.upload("good", &documents(30_000));
    server.upload(
        "web",
        &[
            gibberish(0),
            "Ein ganz gewöhnlicher deutscher Satz, der in keinem der Beispiele steht.".into(),
        ],
    );
    let clean = |settings| json!({"steps": [{"gibberish": settings}]});
    let job = server.run(json!({"corpus": "web", "clean": clean(json!({}))}));
    assert_eq!(job["result"]["clean"]["documents_out"], 2);

    let fitted = clean(json!({"examples": {"clean": "good", "gibberish": "noise"}}));
    server.run(json!({"corpus": "web", "output": "out", "clean": fitted}));
    assert!(matches!(&server.texts("out")[..], [kept] if kept.starts_with("Ein")));
    let preview = server.post("/v1/preview", json!({"corpus": "web", "clean": fitted})).expect(200);
    assert_eq!(preview["removed"], json!(server.all("/v1/corpora/out/removed")));
    assert_eq!(
        server.get("/v1/corpora/out").expect(200)["lineage"]["inputs"].as_array().unwrap().len(),
        3
    );
}

#[test]
fn without_the_model_the_job_fails_and_says_how_to_supply_it() {
    let folder = tempfile::tempdir().unwrap();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    for flags in [
        ["--embedding-model", folder.path().to_str().unwrap()],
        ["--hub-endpoint", &format!("http://{closed}")],
    ] {
        let server = Server::with(&flags);
        let spec = json!({"corpus": "web", "clean": {"preset": "ascii_english"}});
        server.upload("web", &["a"]);
        let job = server.ended(&server.submit(spec.clone()), "failed");
        assert_eq!(
            (&job["attempt"], &job["error"]),
            (
                &json!(1),
                &server.post("/v1/preview", spec).problem(
                    503,
                    "model_unavailable",
                    "--embedding-model DIR"
                )
            )
        );
    }
}

#[test]
fn metadata_counts_towards_the_size_of_a_preview() {
    let server = Server::start();
    let record = format!("{}\n", json!({"text": "short", "html": "x".repeat(1 << 20)}));
    server.put("/v1/corpora/web/files/a.jsonl", record.repeat(24)).expect(201);
    let preview = server.post("/v1/preview", json!({"corpus": "web"})).expect(200);
    assert_eq!(preview["documents_in"], 15);
}
