//! `near_dedup`, `against` and `decontaminate`.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::jsonl;

/// Returns seeded words, which two pages hardly ever have in common.
fn page(seed: u64, words: usize) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..words).map(|_| format!("w{}", rng.u32(..100_000))).collect()
}

fn edited(page: &[String], at: usize, word: impl ToString) -> Vec<String> {
    [&page[..at], &[word.to_string()], &page[at + 1..]].concat()
}

fn joined(pages: impl IntoIterator<Item = Vec<String>>) -> Vec<String> {
    pages.into_iter().map(|words| words.join(" ")).collect()
}

fn jaccard(a: &str, b: &str) -> f64 {
    let [a, b] = [a, b].map(|text| {
        text.split(' ')
            .collect::<Vec<_>>()
            .windows(5)
            .map(|words| words.join(" "))
            .collect::<HashSet<_>>()
    });
    a.intersection(&b).count() as f64 / a.union(&b).count() as f64
}

/// Runs one step on `web`, and returns its tally and its ledger.
fn clean(server: &Server, step: Value) -> (Value, Vec<Value>) {
    let mut result =
        server.run(json!({"corpus": "web", "clean": {"steps": [step]}}))["result"]["clean"].take();
    let ledger = server
        .all(&format!("/v1/corpora/{}/removed?limit=1000", result["corpus"].as_str().unwrap()));
    (result["steps"][0].take(), ledger)
}

/// Pairs each removed document's position with that of the document that it duplicates.
fn duplicates(ledger: &[Value]) -> Vec<(usize, usize)> {
    let position = |document: &Value| document["position"].as_u64().unwrap() as usize;
    ledger.iter().map(|removal| (position(removal), position(&removal["duplicate_of"]))).collect()
}

#[test]
fn short_texts_numbers_and_marks_are_told_apart() {
    let server = Server::start();
    let texts = [
        "red",
        "sky",
        "red",
        "",
        "good morning",
        "thank you",
        "C++",
        "C#",
        ":)",
        ":(",
        "What is 12 times 34? The answer is 408.",
        "What is 56 times 78? The answer is 4368.",
        "ข้าว",
        "ขาว",
        "ฉันชอบกินข้าว",
        "ฉันชอบกินขาว",
        "वह दिल का काम करता है",
        "वह दल का कम करता है",
        "Один, два, три, четыре, пять.",
        "ОДИН два три\nчетыре пять",
    ];
    server.upload("web", &texts);
    assert_eq!(duplicates(&clean(&server, json!({"near_dedup": {}})).1), [(2, 0), (19, 18)]);
    let unchecked = json!({"near_dedup": {"verify": false, "bands": 14, "rows": 8}});
    assert_eq!(duplicates(&clean(&server, unchecked).1), [(2, 0), (19, 18)]);
    let characters = json!({"near_dedup": {"shingle_unit": "character", "bands": 20, "rows": 13}});
    assert_eq!(duplicates(&clean(&server, characters).1), [(2, 0)]);
}

#[test]
fn a_chain_of_edits_is_not_one_duplicate() {
    let server = Server::start();
    let edit = |last: &mut Vec<String>, n: usize| {
        *last = edited(last, 7 + 9 * n, "edit");
        Some(last.clone())
    };
    let texts = joined((0..20).scan(page(1, 200), edit));
    server.upload("web", &texts);
    let ledger = clean(&server, json!({"near_dedup": {}})).1;
    // Four edits leave 176 of 216 shingles, and five leave 171 of 221.
    assert_eq!(
        duplicates(&ledger),
        (0..20).filter(|n| n % 5 > 0).map(|n| (n, n / 5 * 5)).collect::<Vec<_>>()
    );
    for (removal, (removed, kept)) in ledger.iter().zip(duplicates(&ledger)) {
        assert_eq!(removal["similarity"], jaccard(&texts[removed], &texts[kept]));
        assert_eq!(removal["reason"], "near_duplicate");
    }
    let unchecked = clean(&server, json!({"near_dedup": {"verify": false}})).1;
    assert_eq!(duplicates(&unchecked), (1..20).map(|n| (n, 0)).collect::<Vec<_>>());
    assert_eq!(unchecked[18]["similarity"], jaccard(&texts[19], &texts[0]));
}

#[test]
fn a_shared_header_is_no_duplicate_and_copies_of_one_page_are() {
    let server = Server::start();
    let header = page(0, 160);
    let original = page(1000, 500);
    let articles = (1..=100).map(|n| [header.clone(), page(n, 40)].concat());
    server.upload("web", &joined(articles.chain((0..1000).map(|n| edited(&original, n % 500, n)))));
    let (tally, ledger) = clean(&server, json!({"near_dedup": {}}));
    assert_eq!(duplicates(&ledger), (101..1100).map(|n| (n, 100)).collect::<Vec<_>>());
    assert_eq!(
        tally["clusters"],
        json!({
            "histogram": [{"size": 1000, "clusters": 1}],
            "largest": [
                {"size": 1000, "kept": {"corpus": "web", "position": 100, "id": "a.jsonl:101"}},
            ],
        })
    );
}

#[test]
fn the_longest_duplicate_can_be_the_one_that_is_kept() {
    let server = Server::start();
    server.upload("web", &joined([95, 100, 90, 100].map(|words| page(1, words))));
    assert_eq!(duplicates(&clean(&server, json!({"near_dedup": {}})).1), [(1, 0), (2, 0), (3, 0)]);
    assert_eq!(
        duplicates(&clean(&server, json!({"near_dedup": {"keep": "longest"}})).1),
        [(0, 1), (2, 1), (3, 1)]
    );
    assert_eq!(duplicates(&clean(&server, json!({"near_dedup": {"threshold": 1}})).1), [(3, 1)]);
}

#[test]
fn what_an_old_corpus_holds_is_removed_and_that_corpus_is_untouched() {
    let server = Server::start();
    let upload = |corpus: &str, prefix: &str, pages: Vec<Vec<String>>| {
        let records = joined(pages)
            .into_iter()
            .enumerate()
            .map(|(n, text)| json!({"id": format!("{prefix}{n}"), "text": text}));
        server.put(&format!("/v1/corpora/{corpus}/files/a"), jsonl(records)).expect(201);
    };
    upload("old", "o", [0, 0, 2, 3, 4, 5, 6, 7, 7].map(|seed| page(seed, 100)).into());
    upload("web", "n", vec![page(20, 100), page(7, 100), page(3, 105), page(20, 100)]);
    let old = server.get("/v1/corpora/old/export").bytes;
    let named = |step: Value| {
        let preview = server
            .post("/v1/preview", json!({"corpus": "web", "clean": {"steps": [&step]}}))
            .expect(200);
        let ledger = clean(&server, step).1;
        assert_eq!(preview["removed"], json!(ledger));
        ledger
            .iter()
            .map(|removal| json!([removal["id"], removal["duplicate_of"]]))
            .collect::<Vec<_>>()
    };
    let duplicate = |id: &str, corpus: &str, position: u32, kept_id: &str| {
        let kept = json!({"corpus": corpus, "position": position, "id": kept_id});
        json!([id, kept])
    };
    let n1 = duplicate("n1", "old", 7, "o7");
    let n2 = duplicate("n2", "old", 3, "o3");
    let n3 = duplicate("n3", "web", 0, "n0");
    assert_eq!(named(json!({"exact_dedup": {"against": "old"}})), [n1.clone(), n3.clone()]);
    for settings in
        [json!({"against": "old", "keep": "longest"}), json!({"against": "old", "verify": false})]
    {
        assert_eq!(named(json!({"near_dedup": settings})), [n1.clone(), n2.clone(), n3.clone()]);
    }
    assert_eq!(server.get("/v1/corpora/old/export").bytes, old);
}

#[test]
fn threads_memory_and_instructions_do_not_change_the_output() {
    let mut rng = fastrand::Rng::with_seed(5);
    let pages = (0..12_000).map(|_| {
        let words = page(rng.u64(..4000), 30);
        edited(&words, rng.usize(..30), rng.u8(..3))
    });
    let texts = joined(pages);
    let outputs = [
        &["--threads", "3"][..],
        &["--threads", "1", "--memory-limit", "1MiB", "--max-jobs", "16"],
    ]
    .map(|flags| {
        let portable = (flags.len() > 2).then_some(("CORPUSMILL_PORTABLE", "1"));
        let server = Server::with_environment(flags, portable.as_slice());
        server.upload("web", &texts);
        let steps =
            json!([{"exact_dedup": {}}, {"near_dedup": {"threshold": 0.6, "keep": "longest"}}]);
        let job = server.run(json!({"corpus": "web", "output": "out", "clean": {"steps": steps}}));
        let ledger = server.all("/v1/corpora/out/removed?step=near_dedup&limit=1000");
        (
            server.get("/v1/corpora/out/export").bytes,
            ledger,
            job["result"]["clean"]["steps"].clone(),
        )
    });
    assert!(outputs[0] == outputs[1]);

    let (_, ledger, steps) = &outputs[0];
    let mut sizes = BTreeMap::new();
    let mut histogram = BTreeMap::<u64, u64>::new();
    for (removed, kept) in duplicates(ledger) {
        assert!(jaccard(&texts[removed], &texts[kept]) >= 0.6);
        *sizes.entry(kept).or_insert(1) += 1;
    }
    assert!(ledger.len() > 2000);
    assert!(duplicates(ledger).iter().all(|(removed, _)| !sizes.contains_key(removed)));
    sizes.values().for_each(|size| *histogram.entry(*size).or_default() += 1);
    let histogram: Value =
        histogram.iter().map(|(size, count)| json!({"size": size, "clusters": count})).collect();
    assert_eq!(steps[1]["clusters"]["histogram"], histogram);
    assert_eq!(steps[1]["clusters"]["largest"][0]["size"], *sizes.values().max().unwrap());
}

#[test]
fn a_rewrapped_question_is_removed_and_its_template_is_not() {
    let server = Server::start();
    let template = "The following are multiple choice questions with answers. Choose the best \
                    answer and explain your reasoning.";
    let questions = [
        "Which gas makes up the largest share of the air that we breathe at sea level?",
        "In which year did the first steam railway for passengers open between two English cities?",
    ];
    let items = questions
        .iter()
        .zip(["q0", "q1"])
        .map(|(question, id)| json!({"id": id, "text": format!("{template}\n{question}")}));
    server
        .put("/v1/corpora/quiz/files/a", jsonl(items.chain([json!({"text": "Yes"})])))
        .expect(201);
    let leak = "Homework: IN WHICH YEAR did the first\nsteam railway, for passengers, open\n\
                between two English cities";
    server.upload("web", &[&format!("{template} Which way is north?"), leak]);
    let spec = json!({
        "corpus": "web",
        "output": "out",
        "clean": {"steps": [{"decontaminate": {"against": "quiz"}}]},
    });
    assert!(server.run(spec)["warnings"][0].as_str().unwrap().contains("did not look for 1 items"));
    assert_eq!(
        server.all("/v1/corpora/out/removed"),
        [json!({
            "position": 1,
            "id": "a.jsonl:2",
            "step": "decontaminate",
            "reason": "benchmark_overlap",
            "value": null,
            "limit": null,
            "duplicate_of": {"corpus": "quiz", "position": 1, "id": "q1"},
            "similarity": 1.0,
            "excerpt": leak,
        })]
    );
}

#[test]
fn bad_settings_and_an_empty_benchmark_are_refused() {
    let server = Server::start();
    server.upload("web", &["a"]);
    server.upload("blank", &["", " \n"]);
    for (step, pointer, mention) in [
        (json!({"decontaminate": {"against": "blank"}}), "decontaminate/against", "is empty"),
        (json!({"decontaminate": {}}), "decontaminate", "`against`"),
        (json!({"exact_dedup": {"against": "absent"}}), "exact_dedup/against", "`absent`"),
        (json!({"near_dedup": {"against": "web"}}), "near_dedup/against", "itself"),
        (json!({"near_dedup": {"threshold": 0}}), "near_dedup/threshold", "0.05"),
        (json!({"near_dedup": {"bands": 14}}), "near_dedup/rows", "both"),
        (json!({"near_dedup": {"bands": 0, "rows": 8}}), "near_dedup/bands", "from 1"),
        (json!({"near_dedup": {"shingle_size": 0}}), "near_dedup/shingle_size", "from 1"),
    ] {
        for route in ["/v1/jobs", "/v1/preview"] {
            let problem = server
                .post(route, json!({"corpus": "web", "clean": {"steps": [step]}}))
                .expect(422);
            let at = problem["pointer"].as_str().unwrap();
            assert!(at.starts_with(&format!("/clean/steps/0/{pointer}")), "{problem}");
            assert!(problem["detail"].as_str().unwrap().contains(mention), "{problem}");
        }
    }
}
