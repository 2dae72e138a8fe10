//! Removes rows of one symbol that are only decoration.

mod decoration;

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::decoration::{Edit, edit_within_line, is_decorative_line, is_in_url};
use crate::clean::text::code::is_code;
use crate::clean::text::layout::{fence_after, marks_a_heading};
use crate::clean::text::script::is_symbol;
use crate::clean::{DocumentStep, Page, Verdict};
use crate::error::{Result, check_within};
use crate::simd::find_window;

/// Removes runs of one punctuation mark or symbol, unless they are structure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Repeats {
    /// How many of the symbol make a run, with or without single spaces between them. At least 4.
    pub min_length: u32,
    /// Also drop a line that repeats the one before it. Source code has such lines on purpose.
    pub identical_lines: bool,
    /// Leave code, brackets, separators, blanks and ratings alone. If false, a run of any symbol
    /// is removed. The default is true, except in the preset `ascii_english`.
    pub only_decoration: Option<bool>,
}

impl Default for Repeats {
    fn default() -> Self {
        Self { min_length: 8, identical_lines: false, only_decoration: None }
    }
}

impl DocumentStep for Repeats {
    fn check_settings(&self) -> Result<()> {
        // With a lower minimum, ellipses would be removed too.
        check_within("min_length", self.min_length, 4..)
    }

    fn fill_in_settings(&mut self) {
        self.only_decoration = Some(self.only_decoration());
    }

    fn apply(&self, page: &Page) -> Verdict {
        if !self.identical_lines && !self.has_run(page.text) {
            return Verdict::Keep;
        }
        let lines: Vec<_> = page.text.split_inclusive('\n').collect();
        let mut kept = String::with_capacity(page.text.len());
        let mut fence = None;
        let is_code = LazyCell::new(|| self.only_decoration() && is_code(page.text));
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
                    // No line of code is changed, so the rest need not be looked at.
                    Cow::Owned(_) if *is_code && !self.identical_lines => return Verdict::Keep,
                    Cow::Owned(_) if *is_code => kept.push_str(whole),
                    Cow::Owned(left) if left.trim().is_empty() => {}
                    left => kept.extend([&left, &whole[line.len()..]]),
                }
            }
        }
        Verdict::rewrite(page.text, kept)
    }
}

impl Repeats {
    fn only_decoration(&self) -> bool {
        self.only_decoration.unwrap_or(true)
    }

    fn has_run(&self, text: &str) -> bool {
        let min_length = self.min_length as usize;
        let mut from = 0;
        while let Some(start) = find_window(text.as_bytes(), from, may_begin_run) {
            let first = text[start..].chars().next().expect("a character begins there");
            let (length, count) = run_at(&text[start..], first, min_length);
            if count == min_length && is_symbol(first) {
                return true;
            }
            from = start + length;
        }
        false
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
        if !self.has_run(line) {
            return line.into();
        }
        let has_words = line.contains(char::is_alphanumeric);
        let first_symbol = line.chars().find(|c| is_symbol(*c));
        let is_drawing =
            !has_words && line.chars().any(|c| is_symbol(c) && Some(c) != first_symbol);
        if is_drawing || (!has_words && marks_a_heading(lines, index)) {
            return line.into();
        }
        let runs: Vec<_> = self.runs(line).collect();
        let is_decoration = LazyCell::new(|| is_decorative_line(lines, index));
        let edit = |run: &Range<usize>| match () {
            () if line[..run.start].ends_with(is_symbol) => Edit::Keep,
            () if line[run.end..].starts_with(is_symbol) => Edit::Keep,
            () if !self.only_decoration() => Edit::Remove,
            () if is_in_url(&line[..run.start]) => Edit::Keep,
            () if has_words => edit_within_line(line, run, &runs),
            () if *is_decoration => Edit::Remove,
            () => Edit::Keep,
        };
        let mut edited = String::new();
        let mut copied = 0;
        for run in &runs {
            match edit(run) {
                Edit::Keep => continue,
                Edit::Shorten(bytes) => {
                    edited.push_str(&line[copied..run.start + bytes]);
                    copied = run.end;
                }
                Edit::Remove => {
                    edited.push_str(&line[copied..run.start]);
                    edited.truncate(edited.trim_end().len());
                    copied = line.len() - line[run.end..].trim_start().len();
                    if !edited.is_empty() && copied < line.len() {
                        edited.push(' ');
                    }
                }
            }
        }
        if copied == 0 { line.into() } else { (edited + &line[copied..]).into() }
    }
}

/// Returns whether `bytes` may begin a run of four symbols. That rules out nearly all text.
#[inline(always)]
fn may_begin_run(bytes: [u8; 8]) -> bool {
    let [first, second, third, ..] = bytes;
    let within = |low: u8, high: u8| first.wrapping_sub(low) <= high - low;
    let is_ascii_symbol =
        within(b'!', b'/') | within(b':', b'@') | within(b'[', b'`') | within(b'{', b'~');
    let is_at = |at: usize| bytes[at] == first;
    let ascii_recurs = (is_at(1) | is_at(2))
        & (is_at(2) | is_at(3) | is_at(4))
        & (is_at(3) | is_at(4) | is_at(5) | is_at(6))
        & (is_at(1) | (second == b' '));
    // Cyrillic's and most of Han's first bytes begin only letters.
    let is_wide = (first >= 0xc2) & !within(0xd0, 0xd1) & !within(0xe5, 0xe9);
    let recurs_at = |at: usize| {
        is_at(at) & (bytes[at + 1] == second) & ((bytes[at + 2] == third) | (first < 0xe0))
    };
    let wide_recurs = recurs_at(2) | recurs_at(3) | recurs_at(4) | recurs_at(5);
    (is_ascii_symbol & ascii_recurs) | (is_wide & wide_recurs)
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
        assert_gives(json!({"repeats": {"min_length": 4}}), &[("a----b---c", "a b---c")]);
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

    #[test]
    fn a_run_that_is_content_stays_unless_the_classic_rule_is_asked_for() {
        let content = [
            "deep ]]]]]]]] and >>>>>>>> quoted",
            "a;;;;;;;;;b|||||||||c",
            "Name: ..........",
            "The capital is .......... and the river is long.",
            "Fill in: the ---------- is blue.",
            "Why?\n____________________\n",
            "Our rating: ★★★★★★★★",
            "Great film ********",
            "Card ************1234",
            "See https://example.org/a--------b",
            "So funny 😂😂😂😂😂😂😂😂",
            "//////// Helpers ////////",
            "The city of ????????",
            "Name    Size\n------- --------\n",
            "SELECT a FROM b;\n-------- Totals --------\nSELECT c FROM d;",
        ];
        assert_unchanged(&[serde_json::from_value(json!({"repeats": {}})).unwrap()], &content);
        for text in content {
            let classic = step(json!({"repeats": {"only_decoration": false}}), text).unwrap();
            assert!(classic.len() < text.len() || text.contains("Size"), "{text}");
        }
    }

    #[test]
    fn a_sentence_keeps_its_last_mark() {
        assert_gives(
            json!({"repeats": {}}),
            &[
                ("No!!!!!!!!!! Never", "No! Never"),
                ("本当？？？？？？？？", "本当？"),
                ("I waited.......... and left", "I waited... and left"),
            ],
        );
    }

    #[test]
    fn the_quick_scan_sees_a_run_of_any_symbol() {
        let step = super::Repeats { min_length: 4, ..Default::default() };
        for symbol in ('!'..=char::MAX).filter(|c| super::is_symbol(*c)) {
            for gap in ["", " "] {
                assert!(step.has_run(&format!("{symbol}{gap}").repeat(4)), "{symbol}");
            }
        }
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn the_quick_scan_misses_no_run(
            before in "[a-zé ]{0,12}",
            symbol in "[-.═€«😀]",
            gaps in prop::collection::vec(any::<bool>(), 7),
        ) {
            let spaced = |gap: &bool| format!("{symbol}{}", if *gap { " " } else { "" });
            let run: String = gaps.iter().map(spaced).collect();
            let classic = json!({"repeats": {"only_decoration": false}});
            prop_assert_eq!(
                step(classic, &format!("x{before}{run}{symbol}y")),
                Ok(format!("x{} y", before.trim_end()))
            );
        }
    }
}
