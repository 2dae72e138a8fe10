//! Fuzzes the scanners of the cleaning steps.
#![no_main]

use std::sync::LazyLock;

use corpusmill::internal::Document;
use corpusmill::internal::{Models, Outcome, Pass, Step, passes};
use serde_json::json;

static STEPS: LazyLock<Vec<[Step; 1]>> = LazyLock::new(|| {
    // The one step that has no default only compares documents.
    Step::NAMES.iter().flat_map(|name| serde_json::from_value(json!([{*name: {}}]))).collect()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (steps, text) = corpusmill_fuzz::choose(&STEPS, data);
    let document = Document { id: "d", text: &String::from_utf8_lossy(text), meta: "{}" };
    let models = Models::default();
    let mut outcome = Outcome::default();
    for (range, _) in passes(steps) {
        Pass::new(steps, range, &models).run(0, document, &mut outcome).unwrap();
    }
    assert_ne!(outcome.of(document).is_some(), outcome.removal.is_some());
});
