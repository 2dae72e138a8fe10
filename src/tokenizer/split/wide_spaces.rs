//! The white space beyond ASCII.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

/// Most texts have none, and can then be cut at spaces byte by byte.
pub static WIDE_SPACES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let spaces = ('\u{80}'..='\u{3000}').filter(|c| c.is_whitespace()).map(String::from);
    let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostFirst).build(spaces);
    finder.expect("a few short patterns")
});
