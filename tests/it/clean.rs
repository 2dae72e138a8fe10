//! `clean` and its ledger.

use std::collections::HashMap;

use serde_json::json;

use crate::support::Server;
use crate::support::text::{documents, jsonl};

#[test]
fn only_true_copies_go_and_the_ledger_names_what_was_kept() {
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
    let job = server.run(json!({"corpus": "web", "output": "out", "clean": {}}));

    let result = &job["result"]["clean"];
    assert_eq!(
        result["steps"],
        json!([{"step": "normalize", "removed": 0, "changed": 1, "reasons": {}},
               {"step": "exact_dedup", "removed": 2, "changed": 0, "reasons": {"duplicate": 2}}])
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
        [
            json!({"position": 8, "id": "d8", "step": "exact_dedup", "reason": "duplicate", "value": null, "limit": null,
                "duplicate_of": {"corpus": "web", "position": 5, "id": "d5"}, "similarity": 1.0, "excerpt": "é"})
        ]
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
fn copies_are_found_across_shards_and_files() {
    let server = Server::start();
    let texts = documents(2_000_000);
    server.upload("web", &texts);
    server
        .put("/v1/corpora/web/files/b", jsonl(texts[..50].iter().map(|text| json!({"text": text}))))
        .expect(201);
    server
        .run(json!({"corpus": "web", "output": "out", "clean": {"steps": [{"exact_dedup": {}}]}}));
    server.delete("/v1/corpora/web").expect(204);

    let (mut first, mut kept, mut removed) = (HashMap::new(), Vec::new(), Vec::new());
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
    let steps = json!([{"exact_dedup": {}}, {"normalize": {"form": "NFKC"}}, {"exact_dedup": {}}, {"normalize": {"form": "nfd"}}]);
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
