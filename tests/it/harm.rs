//! Cleaning leaves good text as it is. The cases in `fixtures/cleaning.jsonl` are model-labelled.

use serde_json::{Value, json};

use crate::support::Server;

/// Fills in the placeholders, which keep the file from holding what looks like a key.
fn with_keys(text: &Value) -> String {
    let random = "q7Zk2XvB9mTr4LwC8hNd3YpF6sJg1VbK5cRx0MtW".repeat(2);
    let marker = |word| format!("-----{word} RSA {} KEY-----", "PRIVATE");
    let text = text.as_str().unwrap().replace("{BEGIN}", &marker("BEGIN"));
    let fill =
        |text: String, length| text.replace(&format!("{{BASE64:{length}}}"), &random[..length]);
    [36, 40, 64].into_iter().fold(text.replace("{END}", &marker("END")), fill)
}

fn cleaned(server: &Server, name: &str, clean: &Value, texts: &[impl AsRef<str>]) -> Vec<String> {
    let output = format!("{name}-out");
    server.upload(name, texts);
    server.run(json!({"corpus": name, "output": output, "clean": clean}));
    server.texts(&output)
}

#[test]
fn each_case_gives_its_right_result() {
    let server = Server::start();
    for (index, line) in include_str!("../fixtures/cleaning.jsonl").lines().enumerate() {
        let case: Value = serde_json::from_str(line).unwrap();
        let [texts, expected] = ["texts", "expect"]
            .map(|key| case[key].as_array().unwrap().iter().map(with_keys).collect::<Vec<_>>());
        assert_eq!(cleaned(&server, &format!("c{index}"), &case["clean"], &texts), expected);
    }
}

#[test]
fn operators_and_emoji_set_texts_apart_and_punctuation_does_not() {
    let server = Server::start();
    let lead = (0..80).map(|n| format!("step{n} ")).collect::<String>();
    let distinct = [
        "so x + 7 is it",
        "so x - 7 is it",
        "so x * 7 is it",
        "so x / 7 is it",
        "so x < 7 is it",
        "so x <= 7 is it",
        "so x = 7 is it",
        "so x = -7 is it",
        "so x ≠ 7 is it",
        "so x + 7 is it 👍",
        "so x + 7 is it 👎",
    ];
    let copies =
        ["So, x+7 is it!", "so x – 7 is... “it”", "**so** x + 7\n> is — it", "so x+7 is it👍"];
    let texts: Vec<_> = distinct.iter().chain(&copies).map(|end| format!("{lead}{end}")).collect();
    let step = |settings| json!({"steps": [{"near_dedup": settings}]});
    assert_eq!(cleaned(&server, "a", &step(json!({})), &texts), texts[..distinct.len()]);
    assert_eq!(cleaned(&server, "b", &step(json!({"ignore_symbols": true})), &texts), texts[..1]);
}

#[test]
fn a_shared_licence_does_not_make_two_source_files_one() {
    let server = Server::start();
    let licence: String =
        include_str!("../../LICENSE").lines().take(60).map(|line| format!("// {line}\n")).collect();
    let bodies = ["fn area(a: u32, b: u32) -> u32 { a * b }", "fn main() { println!(\"Hello\"); }"];
    let texts = bodies.map(|body| format!("{licence}\n{body}\n"));
    for preset in ["default", "code"] {
        assert_eq!(cleaned(&server, preset, &json!({"preset": preset}), &texts), texts);
    }
    assert_eq!(
        cleaned(&server, "bare", &json!({"steps": [{"near_dedup": {}}]}), &texts),
        texts[..1]
    );
}

#[test]
fn pii_masks_the_fields_that_it_is_given_and_warns_of_the_others() {
    let server = Server::start();
    let record = json!({"text": "Hi", "author": "jo@example.org", "from": {"ip": "93.184.216.34"}});
    server.put("/v1/corpora/raw/files/a.jsonl", record.to_string()).expect(201);
    let clean = json!({"steps": [{"pii": {"fields": ["author"]}}]});
    let preview = server.post("/v1/preview", json!({"corpus": "raw", "clean": clean})).expect(200);
    let job = server.run(json!({"corpus": "raw", "output": "out", "clean": clean}));
    for answer in [&preview, &job] {
        assert!(answer["warnings"][0].as_str().unwrap().contains(": `from.ip` (1)."), "{answer}");
    }
    assert_eq!(job["result"]["clean"]["steps"][0]["changed"], 1);
    let meta = &server.all("/v1/corpora/out/documents")[0]["meta"];
    assert_eq!(*meta, json!({"author": "<EMAIL>", "from": {"ip": "93.184.216.34"}}));
}

#[test]
fn the_classic_recipe_stays_classic_in_a_spec_that_a_release_resolved() {
    let server = Server::start();
    server.upload("raw", &["text"]);
    for line in include_str!("../../src/clean/released_presets.jsonl").lines() {
        let [preset, steps]: [Value; 2] = serde_json::from_str(line).unwrap();
        let spec = json!({"corpus": "raw", "clean": {"preset": preset, "steps": steps}});
        let resolved = server.post("/v1/jobs/validate", spec).expect(200).to_string();
        assert_eq!(resolved.contains("\"only_decoration\":false"), preset == "ascii_english");
    }
}
