//! Removes rows of one symbol that are only decoration.

use std::borrow::Cow;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::text::script::{self, is_symbol};
use crate::clean::{DocumentStep, Page, Verdict};
use crate::error::{Result, check_within};

/// Removes runs of one punctuation mark or symbol, unless they are structure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Repeats {
    /// How many of the symbol make a run, with or without single spaces between them. At least 4.
    pub min_length: u32,
    /// Also drop a line that repeats the one before it. Source code has such lines on purpose.
    pub identical_lines: bool,
}

impl Default for Repeats {
    fn default() -> Self {
        Self { min_length: 8, identical_lines: false }
    }
}

impl DocumentStep for Repeats {
    fn check_settings(&self) -> Result<()> {
        // With a lower minimum, ellipses would be removed too.
        check_within("min_length", self.min_length, 4..)
    }

    fn apply(&self, page: &Page) -> Verdict {
        if !self.identical_lines && !self.may_have_run(page.text) {
            return Verdict::Keep;
        }
        let lines: Vec<_> = page.text.split_inclusive('\n').collect();
        let mut kept = String::with_capacity(page.text.len());
        let mut fence = None;
        for (index, whole) in lines.iter().enumerate() {
            let line = whole.trim_end_matches(['\n', '\r']);
            let was_fenced = fence.is_some();
            fence = fence_after(line, index.checked_sub(1).map(|before| lines[before]), fence);
            let is_copy = self.identical_lines
                && index > 0
                && !line.trim().is_empty()
                && lines[index - 1].trim_end_matches(['\n', '\r']) == line;
            if was_fenced || fence.is_some() {
                kept.push_str(whole);
            } else if !is_copy {
                match self.without_runs(line, &lines, index) {
                    Cow::Owned(left) if left.trim().is_empty() => {}
                    left => kept.extend([&left, &whole[line.len()..]]),
                }
            }
        }
        Verdict::rewrite(page.text, kept)
    }
}

impl Repeats {
    /// Returns whether `text` may have a run. It looks only at every few bytes, which still meets
    /// each run with two more of its symbols ahead.
    fn may_have_run(&self, text: &str) -> bool {
        let bytes = text.as_bytes();
        let is_run = |at: usize| {
            let at = text.floor_char_boundary(at + usize::from(bytes[at] == b' '));
            text[at..]
                .chars()
                .next()
                .is_some_and(|c| c != ' ' && run_at(&text[at..], c, 3).1 == 3 && is_symbol(c))
        };
        // This rules most ASCII out, without the branches that would be mispredicted.
        let recurs = |at: usize| match bytes[at..].first_chunk() {
            Some(&[a, b, c]) if a.is_ascii() => {
                let opens = (a == b' ') & (b != b' ') & !b.is_ascii_alphanumeric();
                opens | ((a != b' ') & !a.is_ascii_alphanumeric() & ((a == b) | (a == c)))
            }
            _ => true,
        };
        (0..bytes.len()).step_by(self.min_length as usize - 2).any(|at| recurs(at) && is_run(at))
    }

    fn runs<'a>(&'a self, line: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let mut from = 0;
        std::iter::from_fn(move || {
            loop {
                let (offset, symbol) = line[from..].char_indices().find(|(_, c)| is_symbol(*c))?;
                let start = from + offset;
                let (length, count) = run_at(&line[start..], symbol, usize::MAX);
                from = start + length;
                if count >= self.min_length as usize {
                    return Some(start..from);
                }
            }
        })
    }

    fn without_runs<'a>(&self, line: &'a str, lines: &[&str], index: usize) -> Cow<'a, str> {
        if !self.may_have_run(line) {
            return line.into();
        }
        let has_words = line.contains(char::is_alphanumeric);
        let first_symbol = line.chars().find(|c| is_symbol(*c));
        let is_drawing =
            !has_words && line.chars().any(|c| is_symbol(c) && Some(c) != first_symbol);
        if is_drawing || (!has_words && marks_a_heading(lines, index)) {
            return line.into();
        }
        let mut parts = Vec::new();
        let mut from = 0;
        for run in self.runs(line) {
            let touches_a_symbol =
                line[..run.start].ends_with(is_symbol) || line[run.end..].starts_with(is_symbol);
            if !touches_a_symbol {
                parts.push(&line[from..run.start]);
                from = run.end;
            }
        }
        if parts.is_empty() {
            return line.into();
        }
        // The first part keeps its indentation, and the last whatever ends it.
        let parts = parts
            .iter()
            .enumerate()
            .map(|(at, part)| if at == 0 { part.trim_end() } else { part.trim() });
        parts
            .chain([line[from..].trim_start()])
            .filter(|part| !part.is_empty())
            .collect::<Vec<_>>()
            .join(" ")
            .into()
    }
}

/// Returns the length in bytes of the run of `symbol` that `text` begins with, and the number of
/// symbols in it, up to `max_count`.
fn run_at(text: &str, symbol: char, max_count: usize) -> (usize, usize) {
    let mut rest = text.chars();
    let mut count = 0;
    while count < max_count {
        let mut ahead = rest.clone();
        if ahead.next().filter(|c| *c != ' ').or_else(|| ahead.next()) != Some(symbol) {
            break;
        }
        rest = ahead;
        count += 1;
    }
    (text.len() - rest.as_str().len(), count)
}

/// Returns whether `rule` has about the length of `heading`.
fn fits(rule: &str, heading: &str) -> bool {
    let rule = rule.trim();
    let heading = heading.trim();
    // A Chinese character is two columns wide, and writers underline either way.
    let length = rule.chars().count();
    let narrow = heading.chars().count();
    let wide = narrow + script::count(heading, script::is_dense);
    let slack = 3.max(narrow / 4);
    !rule.contains(' ')
        && heading.contains(char::is_alphanumeric)
        && (narrow.saturating_sub(slack)..=wide + slack).contains(&length)
}

/// Returns whether the line at `index` underlines a heading, or overlines one that is underlined
/// alike.
fn marks_a_heading(lines: &[&str], index: usize) -> bool {
    let rule = lines[index];
    let overlines = matches!(
        lines[index..],
        [_, heading, below, ..] if below.trim() == rule.trim() && fits(rule, heading)
    );
    overlines || index.checked_sub(1).is_some_and(|before| fits(rule, lines[before]))
}

/// Returns the open code fence's character and length, once `line` has been read.
fn fence_after(
    line: &str,
    before: Option<&str>,
    open: Option<(char, usize)>,
) -> Option<(char, usize)> {
    let line = line.trim();
    let Some(mark) = line.chars().next().filter(|mark| matches!(mark, '`' | '~')) else {
        return open;
    };
    let info = line.trim_start_matches(mark);
    let length = line.len() - info.len();
    match open {
        Some((opened, min_length)) => {
            open.filter(|_| mark != opened || length < min_length || !info.is_empty())
        }
        // A long row of tildes is a rule, and a short one may underline a heading.
        None if mark == '~'
            && (length > 6
                || before.is_some_and(|heading| info.is_empty() && fits(line, heading))) =>
        {
            None
        }
        None => (length >= 3 && !info.contains(mark)).then_some((mark, length)),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use crate::clean::tests::{assert_gives, assert_unchanged, step};
    use crate::testing::seeded;

    #[test]
    fn a_run_goes_and_its_neighbours_do_not_fuse() {
        assert_gives(
            json!({"repeats": {}}),
            &[
                ("a - - - - - -- - - - b", "a b"),
                ("a\n. . . . . . . . . .\r\nb", "a\nb"),
                ("* * * * * * * * * * end", "end"),
                ("  Contents..........7", "  Contents 7"),
                ("======== a ======== b ════════\n", "a b\n"),
                (
                    "A long sentence that is no heading at all.\n--------\nb",
                    "A long sentence that is no heading at all.\nb",
                ),
                ("```\n--------\n```\n--------\n", "```\n--------\n```\n"),
                ("Heading\n~~~~~~~\n\n**********\nb", "Heading\n~~~~~~~\n\nb"),
            ],
        );
        assert_gives(
            json!({"repeats": {"identical_lines": true}}),
            &[("a\na\n\n\nb\na\na", "a\n\n\nb\na\n")],
        );
        assert_gives(json!({"repeats": {"min_length": 4}}), &[("a....b...c", "a b...c")]);
    }

    #[test]
    fn a_run_that_is_structure_stays() {
        let structure = [
            "...",
            "1000000000",
            "-------",
            "          indented",
            "/**********/",
            "| -------- | :-------: |",
            "# --------",
            "a -------->",
            "A heading\n=========\n",
            "=========\nA heading\n=========\n",
            "~~~\n--------\n~~~",
            "a\na\n",
        ];
        assert_unchanged(&[serde_json::from_value(json!({"repeats": {}})).unwrap()], &structure);
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn the_quick_scan_misses_no_run(
            before in "[a-zé ]{0,12}",
            symbol in "[-.═€]",
            gaps in prop::collection::vec(any::<bool>(), 7),
        ) {
            let spaced = |gap: &bool| format!("{symbol}{}", if *gap { " " } else { "" });
            let run: String = gaps.iter().map(spaced).collect();
            prop_assert_eq!(
                step(json!({"repeats": {}}), &format!("x{before}{run}{symbol}y")),
                Ok(format!("x{} y", before.trim_end()))
            );
        }
    }
}
