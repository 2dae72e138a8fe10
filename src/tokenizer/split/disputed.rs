//! The characters on which the vector programs and the regex engine disagree. The regex is right by
//! definition, since it is what runs where the tokenizer is used. A test checks every code point.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use itertools::Itertools;

/// Lists the long s, which the regex folds to `s` in `'ſ`, and then the characters that Unicode 17
/// added or reclassified. `bitcannon` has that version's tables, and Oniguruma has the previous
/// version's.
#[rustfmt::skip]
const DISPUTED: [RangeInclusive<char>; 18] = [
    'ſ'..='ſ',
    '\u{295}'..='\u{295}', '\u{88f}'..='\u{88f}', '\u{c5c}'..='\u{c5c}', '\u{cdc}'..='\u{cdc}',
    '\u{1acf}'..='\u{1aeb}', '\u{a7ce}'..='\u{a7f1}', '\u{10940}'..='\u{10959}',
    '\u{10ec5}'..='\u{10efb}', '\u{11b60}'..='\u{11b67}', '\u{11db0}'..='\u{11de9}',
    '\u{16ea0}'..='\u{16ff6}', '\u{187f8}'..='\u{187ff}', '\u{18d09}'..='\u{18df2}',
    '\u{1e6c0}'..='\u{1e6ff}', '\u{2b73a}'..='\u{2b73f}', '\u{2cea2}'..='\u{2cead}',
    '\u{323b0}'..='\u{33479}',
];

#[rustfmt::skip]
const NEW_SYMBOLS: [RangeInclusive<char>; 15] = [
    '\u{20c1}'..='\u{20c1}', '\u{2b96}'..='\u{2b96}', '\u{fbc3}'..='\u{fbd2}',
    '\u{fd90}'..='\u{fd91}', '\u{fdc8}'..='\u{fdce}', '\u{10ed0}'..='\u{10ed8}',
    '\u{1ccfa}'..='\u{1cef0}', '\u{1f6d8}'..='\u{1f6d8}', '\u{1f777}'..='\u{1f77a}',
    '\u{1f8d0}'..='\u{1f8d8}', '\u{1fa54}'..='\u{1fa57}', '\u{1fa8a}'..='\u{1fa8e}',
    '\u{1fac8}'..='\u{1facd}', '\u{1faea}'..='\u{1faef}', '\u{1fbfa}'..='\u{1fbfa}',
];

/// Finds the first two bytes of these characters, which are few enough for a vector search.
static LEADING_BYTES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let leading_bytes = |c: char| c.encode_utf8(&mut [0; 4]).as_bytes()[..2].to_vec();
    let patterns = DISPUTED.into_iter().flatten().map(leading_bytes).dedup();
    let finder =
        AhoCorasick::builder().match_kind(aho_corasick::MatchKind::LeftmostFirst).build(patterns);
    finder.expect("a few short patterns")
});

pub fn occur_in(text: &str) -> bool {
    let is_disputed = |c: char| DISPUTED.iter().any(|range| range.contains(&c));
    !text.is_ascii()
        && LEADING_BYTES.find_iter(text).any(|found| text[found.start()..].starts_with(is_disputed))
}

/// Only DeepSeek's pattern tells symbols from unassigned code points, and Unicode 17 added some.
pub fn symbols_in(text: &str) -> bool {
    let is_new = |c: char| NEW_SYMBOLS.iter().any(|range| range.contains(&c));
    let mut leads = memchr::memchr3_iter(0xe2, 0xef, 0xf0, text.as_bytes());
    leads.any(|at| text[at..].starts_with(is_new))
}
