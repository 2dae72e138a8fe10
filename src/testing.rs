//! Generators that the unit tests share.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Returns a configuration that gives the same cases on every run.
pub fn seeded(cases: u32) -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(0);
    ProptestConfig { cases, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

/// Generates text from fewer than `max_fragments` of the fragments on which splitters and encoders
/// tend to disagree.
pub fn tricky_text(max_fragments: usize) -> impl Strategy<Value = String> {
    const FRAGMENTS: &[&str] = &[
        " ",
        " ",
        "  ",
        "\n",
        "\r\n",
        "\t",
        "\u{a0}",
        "\u{3000}",
        "\u{85}",
        "\u{2028}",
        "\u{1c}",
        "\0",
        "a",
        "aa",
        "ab",
        "b",
        "the",
        "The",
        "HTTP",
        "ǅ",
        "s",
        "t",
        "re",
        "ll",
        "S",
        "LL",
        "ſ",
        "K",
        "'",
        "'",
        "'s",
        "'T",
        "'ve",
        "’",
        ".",
        "!",
        "/",
        "_",
        "-",
        "(",
        "<|endoftext|>",
        "<|pad|>",
        "1",
        "23",
        "4567",
        "½",
        "٣",
        "Ⅷ",
        "é",
        "e\u{301}",
        "\u{301}",
        "\u{200d}",
        "привет",
        "Достопримечательности",
        "你好",
        "。",
        "ก",
        "น้ำ",
        "हिन्दी",
        "😀",
        "Ġ",
        "ʰ",
        "                  ",
    ];
    let fragment = prop_oneof![
        20 => proptest::sample::select(FRAGMENTS).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    proptest::collection::vec(fragment, 0..max_fragments).prop_map(|fragments| fragments.concat())
}
