//! Fuzzes archives and layers of compression.
#![no_main]

use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| corpusmill_fuzz::read(
    &[("a", json!({})), ("a.tar", json!({})), ("a.zip", json!({"format": "jsonl"}))],
    data
));
