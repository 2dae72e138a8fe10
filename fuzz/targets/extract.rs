//! Fuzzes the extractor, from a page's bytes to its text.
#![no_main]

use corpusmill::internal::html::{TextFormat, decode, extract};

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let (html, _) = decode(data, None);
    let [text, markdown] = [TextFormat::Text, TextFormat::Markdown].map(|to| extract(&html, to));
    assert_eq!(text.is_ok(), markdown.is_ok());
    for extracted in text.into_iter().chain(markdown) {
        assert!(!extracted.text.trim().is_empty());
        assert!(extracted.text.len() <= (32 * html.len()).max(64 << 10));
    }
});
