//! Finds the marks by which an encyclopedia cites its sources.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::clean::step::regex;

const MAX_CONTEXT_BYTES: usize = 40;

/// Marks in a row are judged together, since `grid[1][0]` is one expression.
static MARKS: LazyLock<Regex> = LazyLock::new(|| regex(r"(?:\[(?:\d*|edit|citation needed)\])+"));
/// Sources are numbered from 1, and a number of four digits is a year.
static NO_CITATION: LazyLock<Regex> = LazyLock::new(|| regex(r"\[(?:0\d*|\d{4,})?\]"));
/// Matches a variable, or the place in an expression where a list may stand.
static CODE_BEFORE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?x)
        (?: \b(?:[a-z]|arr|array|list|lst|vec|buf|buffer|args|argv|items|nums|row|str|tuple)
          | [$_`]\w* | \b[a-z]+[A-Z]\w* | \b[a-z]\w+\.[a-z_]\w+ | \w\(\) | \w\[[a-z]\]
          | (?:[=+]|\breturn\b)\x20? | =\x20?\w+ | \w\(\w* )$",
    )
});
static CODE_AFTER: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(?:\x20?[-+*]?=|\x20[+*<>]\x20|\.[a-z_]|\[[a-z]\]|\(|`)"));

/// Deletes the citations of `line`. With `all_brackets`, it deletes whatever has their shape.
pub fn without_citations(line: &str, all_brackets: bool) -> Cow<'_, str> {
    if !line.contains('[') {
        return line.into();
    }
    MARKS.replace_all(line, |found: &Captures| {
        let found = found.get_match();
        let start = line.ceil_char_boundary(found.start().saturating_sub(MAX_CONTEXT_BYTES));
        let is_citation = all_brackets
            || found.as_str().contains(char::is_alphabetic)
            || !(NO_CITATION.is_match(found.as_str())
                || CODE_BEFORE.is_match(&line[start..found.start()])
                || CODE_AFTER.is_match(&line[found.end()..]));
        if is_citation { "" } else { &line[found.range()] }
    })
}

#[cfg(test)]
mod tests {
    use super::without_citations;

    #[test]
    fn only_brackets_that_can_be_citations_are_deleted() {
        let cited = "It is the capital[1] of France,[2][13] they say.[citation needed] See [4].";
        assert_eq!(without_citations(cited, false), "It is the capital of France, they say. See .");
        for code in [
            "Use grid[1][0], int[] and sys.argv[1].",
            "Set scores[2] = 5, or y = [3], or print(names[1]).",
            "Both my_list[1] and $match[2] and x[3] are empty.",
            "It was decided in Smith v Jones [2019] UKSC 5.",
        ] {
            assert_eq!(without_citations(code, false), code);
            assert!(!without_citations(code, true).contains('['));
        }
    }
}
