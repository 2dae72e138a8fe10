//! Tells source code and JSON from prose, for the edits that are safe only in prose.

use std::sync::LazyLock;

use regex::bytes::Regex;

const MAX_SAMPLED_LINES: usize = 1000;
const MAX_HEADER_COMMENTS: usize = 4;
/// A text is code if one in this many of its lines is. The others continue those, or are comments.
const LINES_PER_CODE_LINE: usize = 5;

static CODE_LINE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r#"(?x-u)
        ^(?: \#(?:!|include\b|define\b|if|endif\b) | // | /\* | \*/ | >>>\x20 | </?[a-z?][^>]*>$
           | (?:import|package|using)\x20[\w.]+(?:[,;]|\x20as\x20|$) | from\x20[\w.]+\x20import\x20
           | (?:def|class|fn|func|function)\x20\w+\x20?[(:<{] | (?:else|try|finally):
           | (?:(?:let|var|const|local)\x20)?[\w.$\[\]'"]+(?::\x20[\w\[\]]+)?\x20[-+|:]?=\x20
           | [\w.]+\( | [rbuf]?["'].*["'](?:,$|:\x20?[\d"'\[{]) | [A-Z]{4,}\x20.*;$ )
        | (?: [{}(\[\\] | [)\]\d_]; | \): | =.*; )$"#,
    )
    .expect("the tests use it")
});

pub fn is_code_line(line: &str) -> bool {
    CODE_LINE.is_match(line.trim().as_bytes())
}

/// Returns what follows the licence notice among a source file's first comments. That is the whole
/// text if it has no notice, or nothing else.
pub fn after_licence(text: &str) -> &str {
    static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)^\s*(?:/\*(?s:.*?)\*/|<!--(?s:.*?)-->|(?:[ \t]*(?://|\#|--|;).*\n)+)";
        Regex::new(pattern).expect("the tests use it")
    });
    static NOTICE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new("(?i-u)copyright|licen[cs]e").expect("the tests use it"));
    let mut rest = text;
    let mut body = text;
    for _ in 0..MAX_HEADER_COMMENTS {
        let Some(comment) = COMMENT.find(rest.as_bytes()) else { break };
        rest = &rest[comment.end()..];
        if NOTICE.is_match(comment.as_bytes()) {
            body = rest;
        }
    }
    if body.trim_start().is_empty() { text } else { body }
}

/// Returns whether `text` is a source file or JSON. Prose that fences its code is neither.
pub fn is_code(text: &str) -> bool {
    let trimmed = text.trim();
    let is_json = trimmed.starts_with(['{', '[']) && trimmed.ends_with(['}', ']']);
    if (is_json && trimmed.contains('"')) || text.starts_with("#!") || trimmed.starts_with("/*") {
        return true;
    }
    let mut is_fenced = false;
    let mut lines = 0;
    let mut code_lines = 0;
    for line in text.lines().take(MAX_SAMPLED_LINES).map(str::trim) {
        if line.starts_with("```") {
            is_fenced = !is_fenced;
        } else if !is_fenced && is_code_line(line) {
            code_lines += 1;
            lines += 1;
        } else if !is_fenced && !line.is_empty() && !line.starts_with('#') {
            lines += 1;
        }
    }
    code_lines > 0 && code_lines * LINES_PER_CODE_LINE >= lines
}

#[cfg(test)]
mod tests {
    use super::{after_licence, is_code};
    use crate::clean::tests::PROSE;

    #[test]
    fn only_a_licence_in_the_first_comments_is_a_header() {
        assert_eq!(after_licence("/* Copyright A */\n/* License: MIT */\nint a;"), "\nint a;");
        assert_eq!(
            after_licence("#!/bin/sh\n\n# Copyright A\n# B\n\n# Runs it.\nrun"),
            "\n# Runs it.\nrun"
        );
        for whole in
            ["// Adds.\nint a;", "// Copyright A\n", "Copyright A\nText", "a\n# License\nb"]
        {
            assert_eq!(after_licence(whole), whole);
        }
    }

    #[test]
    fn source_files_are_code_and_prose_about_them_is_not() {
        let code = ["x = 1", "# Note\nprint('a')", "{\"a\": \"b\"}", "int a;\nf(a);", "SELECT a;"];
        let commented = format!("/*\n{} */\nint a;", " * A note.\n".repeat(30));
        assert!(is_code(&commented) && is_code("Adds them.\n>>> 1 + 1\n2"));
        assert_eq!(code.iter().find(|text| !is_code(text)), None);
        let fenced = format!("{PROSE}\n```\nx = 1\ny = 2\n```");
        let prose = [PROSE, &fenced, "First this;\nthen that.", "[1] A note [2]", "Use f(x) here."];
        assert_eq!(prose.iter().find(|text| is_code(text)), None);
    }
}
