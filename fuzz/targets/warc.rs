//! Fuzzes the reader of WARC, with its HTTP codings and charsets.
#![no_main]

use serde_json::json;

libfuzzer_sys::fuzz_target!(|data: &[u8]| corpusmill_fuzz::read(
    &[("a", json!({})), ("a.warc", json!({})), ("a.warc", json!({"extract": true}))],
    data
));
