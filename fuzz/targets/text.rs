//! Fuzzes the readers of plain text and WET, and the detection of a format from its bytes.
#![no_main]

use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| corpusmill_fuzz::read(
    &[
        ("a", json!({})),
        ("a.wet", json!({})),
        ("a.txt", json!({"documents": "line"})),
        ("a.txt", json!({"documents": "paragraph"})),
        ("a.txt", json!({"separator": "<|>"})),
        ("a.txt", json!({"encoding": "utf-16le"}))
    ],
    data
));
