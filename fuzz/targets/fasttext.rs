//! A fastText file is refused, or scores a text.
#![no_main]

use corpusmill::internal::fasttext::{FastText, Scratch};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let path = std::env::temp_dir().join(format!("fuzz-{}.bin", std::process::id()));
    std::fs::write(&path, data).unwrap();
    if let Ok(model) = FastText::open(&path) {
        let scores = model.probabilities("a b naïve 世界 __label__x a", &mut Scratch::default());
        assert_eq!(scores.len(), model.labels().len());
    }
    std::fs::remove_file(path).unwrap();
});
