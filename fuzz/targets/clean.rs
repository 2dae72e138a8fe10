//! Fuzzes the scanners of the cleaning steps.
#![no_main]

use std::sync::LazyLock;

use corpusmill::internal::Document;
use corpusmill::internal::{Batch, Models, Pass, Step, passes};
use serde_json::json;

static STEPS: LazyLock<Vec<[Step; 1]>> = LazyLock::new(|| {
    // The steps that have no defaults scan no text by rules of their own.
    Step::NAMES.iter().flat_map(|name| serde_json::from_value(json!([{*name: {}}]))).collect()
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (steps, text) = corpusmill_fuzz::choose(&STEPS, data);
    let text = &String::from_utf8_lossy(text);
    let documents = [Document { id: "d", text, meta: "{}", has_cells: false }];
    let models = Models::default();
    let mut batch = Batch::new(0, &documents);
    for (range, _) in passes(steps) {
        Pass::new(steps, range, &models, 1).run(&mut batch).unwrap();
    }
    assert_ne!(batch.current(0).is_some(), batch.outcomes[0].removal.is_some());
});
