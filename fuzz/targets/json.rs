//! Fuzzes the readers of JSONL and JSON.
#![no_main]

use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| corpusmill_fuzz::read(
    &[
        ("a.jsonl", json!({})),
        ("a.json", json!({})),
        ("a", json!({"text_field": "a.b", "id_field": "n"})),
        ("a.jsonl", json!({"strict": true}))
    ],
    data
));
