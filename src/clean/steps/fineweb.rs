//! The rules that FineWeb added (Penedo et al. 2024), at datatrove's thresholds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::rules::{Meter, ratio};
use crate::clean::text::page::repeated;
use crate::clean::text::script::{self, hidden_words, is_closing_quote, is_terminal};
use crate::clean::{DocumentStep, Page, Rejection, Share, Verdict};

/// Removes lists, menus and other pages with little running text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fineweb {
    /// The minimum share of lines that end a sentence, in any script.
    pub min_punctuated_lines: Share,
    pub max_short_lines: Share,
    /// The maximum length of a short line, in characters. A Chinese, Japanese or Korean character
    /// counts as three.
    pub short_line_length: u32,
    pub max_repeated_line_chars: Share,
    pub max_newlines_per_word: Share,
}

impl Default for Fineweb {
    fn default() -> Self {
        Self {
            min_punctuated_lines: Share(0.12),
            max_short_lines: Share(0.67),
            short_line_length: 30,
            max_repeated_line_chars: Share(0.01),
            max_newlines_per_word: Share(0.3),
        }
    }
}

impl DocumentStep for Fineweb {
    fn apply(&self, page: &Page) -> Verdict {
        self.rules(page, &mut Meter::default()).into()
    }
}

impl Fineweb {
    pub(super) fn rules(&self, page: &Page, meter: &mut Meter) -> Result<(), Rejection> {
        let lines = page.lines();
        if lines.len() == 0 {
            return Err(Rejection::new("empty"));
        }
        let share = |kind: &dyn Fn(&str) -> bool| {
            ratio(lines.clone().filter(|line| kind(line)).count(), lines.len())
        };
        let is_punctuated = |line: &str| {
            line.trim_end()
                .trim_end_matches(is_closing_quote)
                .ends_with(|c| is_terminal(c) || script::has_no_full_stop(c))
        };
        meter
            .measure("punctuated_lines", share(&is_punctuated))
            .at_least("few_punctuated_lines", self.min_punctuated_lines)?;
        let is_short = |line: &str| {
            line.chars().count() + 2 * script::count(line, script::is_dense)
                <= self.short_line_length as usize
        };
        meter.at_most("short_lines", share(&is_short), self.max_short_lines)?;

        let newlines = page.text.matches('\n').count();
        meter
            .measure(
                "fineweb_repeated_line_chars",
                ratio(repeated(lines).1, page.chars() - newlines),
            )
            .at_most("repeated_line_chars", self.max_repeated_line_chars)?;
        meter.at_most(
            "newlines_per_word",
            ratio(newlines, page.words().count() + hidden_words(page.text)),
            self.max_newlines_per_word,
        )
    }
}

#[cfg(test)]
mod tests {
    use crate::clean::tests::{PROSE, assert_removes, numbered_lines};

    #[test]
    fn the_first_rule_that_fails_is_the_reason() {
        assert_removes(
            "fineweb",
            &[
                (PROSE.replace('.', ""), "few_punctuated_lines"),
                (numbered_lines("Item N is here.", 9), "short_lines"),
                (format!("{PROSE}\nShare this page.\nShare this page."), "repeated_line_chars"),
                (numbered_lines("Anextraordinarilylongcompoundword N.", 20), "newlines_per_word"),
            ],
        );
    }
}
