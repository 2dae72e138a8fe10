//! Fuzzes the readers of CSV and TSV.
#![no_main]

use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| corpusmill_fuzz::read(
    &[
        ("a.csv", json!({})),
        ("a.tsv", json!({})),
        ("a", json!({"text_field": "b"})),
        ("a.csv", json!({"columns": "id,text"}))
    ],
    data
));
