//! The quality rules of Gopher (Rae et al. 2021), at datatrove's thresholds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::rules::{Meter, ratio};
use crate::clean::step::check_range;
use crate::clean::text::script::hidden_words;
use crate::clean::{DocumentStep, Page, Rejection, Share, Verdict};
use crate::error::{Error, Result};

/// Removes what does not look like prose. The rules on word lengths, letters and stop words judge
/// English only.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GopherQuality {
    /// The minimum number of words, not counting punctuation.
    pub min_words: u32,
    pub max_words: u32,
    pub min_mean_word_length: f64,
    pub max_mean_word_length: f64,
    /// The maximum number of `#` signs, and of ellipses, per word.
    pub max_symbols_per_word: Share,
    pub max_bullet_lines: Share,
    /// The maximum share of lines that end in an ellipsis.
    pub max_ellipsis_lines: Share,
    /// The minimum share of words that have a letter. Punctuation marks count as words.
    pub min_alphabetic_words: Share,
    /// How many of these must occur: the, be, to, of, and, that, have, with.
    pub min_stop_words: u32,
}

impl Default for GopherQuality {
    fn default() -> Self {
        Self {
            min_words: 50,
            max_words: 100_000,
            min_mean_word_length: 3.0,
            max_mean_word_length: 10.0,
            max_symbols_per_word: Share(0.1),
            max_bullet_lines: Share(0.9),
            max_ellipsis_lines: Share(0.3),
            min_alphabetic_words: Share(0.8),
            min_stop_words: 2,
        }
    }
}

impl DocumentStep for GopherQuality {
    fn check_settings(&self) -> Result<()> {
        if self.min_stop_words > 8 {
            return Err(Error::invalid("/min_stop_words", "There are only 8 stop words."));
        }
        check_range("words", self.min_words, self.max_words).and(check_range(
            "mean_word_length",
            self.min_mean_word_length,
            self.max_mean_word_length,
        ))
    }

    fn apply(&self, page: &Page) -> Verdict {
        self.rules(page, &mut Meter::default()).into()
    }
}

impl GopherQuality {
    pub(super) fn rules(&self, page: &Page, meter: &mut Meter) -> Result<(), Rejection> {
        let text = page.text;
        let words = page.words();
        let lines = page.lines();
        let hidden = hidden_words(page.text);
        // Detecting the language is slow, so it waits until such a rule has failed.
        let english_only = |rule: Result<(), Rejection>| {
            rule.or_else(|why| if page.may_be_english() { Err(why) } else { Ok(()) })
        };
        meter
            .measure("words", (words.proper + hidden) as f64)
            .at_least("too_few_words", self.min_words)?;
        meter
            .measure("spaced_words", words.proper as f64)
            .at_most("too_many_words", self.max_words)?;
        let mean_length =
            meter.measure("mean_word_length", ratio(words.proper_chars, words.proper));
        english_only(mean_length.at_least("short_words", self.min_mean_word_length))?;
        english_only(mean_length.at_most("long_words", self.max_mean_word_length))?;

        let per_word = |count: usize| ratio(count, words.count() + hidden);
        meter.at_most("hashes", per_word(text.matches('#').count()), self.max_symbols_per_word)?;
        meter.at_most(
            "ellipses",
            per_word(text.matches("...").count() + text.matches('…').count()),
            self.max_symbols_per_word,
        )?;
        let share = |kind: fn(&str) -> bool| {
            ratio(lines.clone().filter(|line| kind(line.trim())).count(), lines.len())
        };
        meter.at_most(
            "bullet_lines",
            share(|line| line.starts_with(['•', '-'])),
            self.max_bullet_lines,
        )?;
        meter.at_most(
            "ellipsis_lines",
            share(|line| line.ends_with("...") || line.ends_with('…')),
            self.max_ellipsis_lines,
        )?;
        let alphabetic = meter.measure("alphabetic_words", ratio(words.with_letter, words.count()));
        english_only(alphabetic.at_least("few_alphabetic_words", self.min_alphabetic_words))?;
        let stop_words = meter.measure("stop_words", words.stop_words.count_ones().into());
        english_only(stop_words.at_least("few_stop_words", self.min_stop_words))
    }
}

#[cfg(test)]
mod tests {
    use crate::clean::tests::{PROSE, assert_removes};

    #[test]
    fn the_first_rule_that_fails_is_the_reason() {
        let advert = "cheap running shoes with free shipping for everything this weekend ";
        assert_removes(
            "gopher_quality",
            &[
                ("Too short to be worth it.".into(), "too_few_words"),
                ("it is to be as it is to me ".repeat(9), "short_words"),
                (format!("{PROSE}{}", " #tag".repeat(20)), "hashes"),
                (format!("- {}", PROSE.replace('\n', "\n• ")), "bullet_lines"),
                (PROSE.replace(".\n", "...\n"), "ellipsis_lines"),
                (format!("{PROSE}{}", " 1234".repeat(30)), "few_alphabetic_words"),
                (advert.repeat(9), "few_stop_words"),
            ],
        );
    }
}
