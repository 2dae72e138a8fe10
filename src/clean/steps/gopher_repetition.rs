//! The repetition rules of Gopher (Rae et al. 2021), at datatrove's thresholds.

use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::rules::{Meter, ratio};
use crate::clean::text::page::repeated;
use crate::clean::text::words::Words;
use crate::clean::{DocumentStep, Page, Rejection, Share, Verdict};

/// Removes documents that say the same things again and again. Only later copies count as repeated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GopherRepetition {
    pub max_repeated_paragraphs: Share,
    pub max_repeated_paragraph_chars: Share,
    pub max_repeated_lines: Share,
    pub max_repeated_line_chars: Share,
    /// The share of characters in the commonest 2-, 3- and 4-gram of words, if it occurs twice.
    #[schema(value_type = Vec<f64>, min_items = 3, max_items = 3)]
    pub max_top_ngram_chars: [Share; 3],
    /// The share of characters in repeated 5- to 10-grams.
    #[schema(value_type = Vec<f64>, min_items = 6, max_items = 6)]
    pub max_repeated_ngram_chars: [Share; 6],
}

impl Default for GopherRepetition {
    fn default() -> Self {
        Self {
            max_repeated_paragraphs: Share(0.3),
            max_repeated_paragraph_chars: Share(0.2),
            max_repeated_lines: Share(0.3),
            max_repeated_line_chars: Share(0.2),
            max_top_ngram_chars: [0.2, 0.18, 0.16].map(Share),
            max_repeated_ngram_chars: [0.15, 0.14, 0.13, 0.12, 0.11, 0.1].map(Share),
        }
    }
}

impl DocumentStep for GopherRepetition {
    fn apply(&self, page: &Page) -> Verdict {
        self.rules(page, &mut Meter::default()).into()
    }
}

impl GopherRepetition {
    pub(super) fn rules(&self, page: &Page, meter: &mut Meter) -> Result<(), Rejection> {
        if page.lines().len() == 0 {
            return Err(Rejection::new("empty"));
        }
        let paragraphs = paragraphs(page.text);
        let (count, chars) = repeated(paragraphs.iter().copied());
        meter.at_most(
            "repeated_paragraphs",
            ratio(count, paragraphs.len()),
            self.max_repeated_paragraphs,
        )?;
        meter.at_most(
            "repeated_paragraph_chars",
            ratio(chars, page.chars()),
            self.max_repeated_paragraph_chars,
        )?;
        let (count, chars) = repeated(page.lines());
        meter.at_most(
            "repeated_lines",
            ratio(count, page.lines().len()),
            self.max_repeated_lines,
        )?;
        meter.at_most(
            "repeated_line_chars",
            ratio(chars, page.chars()),
            self.max_repeated_line_chars,
        )?;

        let mut ngrams = Ngrams::new(page.words());
        for limit in self.max_top_ngram_chars {
            let chars = ngrams.lengthen();
            meter.at_most(&format!("top_{}_gram", ngrams.n), ratio(chars, page.chars()), limit)?;
        }
        for limit in self.max_repeated_ngram_chars {
            ngrams.lengthen();
            meter.at_most(
                &format!("repeated_{}_grams", ngrams.n),
                ratio(ngrams.repeated_chars(), page.chars()),
                limit,
            )?;
        }
        Ok(())
    }
}

/// Returns the runs of lines between blank lines.
fn paragraphs(text: &str) -> Vec<&str> {
    let mut paragraphs = Vec::new();
    let mut start = 0;
    let mut end = 0;
    for line in text.split_inclusive('\n').chain([""]) {
        if line.trim().is_empty() {
            paragraphs
                .extend(Some(text[start..end].trim()).filter(|paragraph| !paragraph.is_empty()));
            start = end + line.len();
        }
        end += line.len();
    }
    paragraphs
}

/// The n-grams that occur more than once. An n-gram can recur only if its first n - 1 words do, so
/// few are left after the first rounds.
struct Ngrams<'a> {
    words: &'a Words,
    n: usize,
    /// The first word and the hash of each, in order.
    recurring: Vec<(usize, u64)>,
}

impl<'a> Ngrams<'a> {
    fn new(words: &'a Words) -> Self {
        Self { words, n: 1, recurring: words.hashes.iter().copied().enumerate().collect() }
    }

    /// Goes on to the next n. Returns how many characters the commonest n-gram covers, spaces
    /// included.
    fn lengthen(&mut self) -> usize {
        let mut counts = HashMap::<u64, u32>::with_capacity(self.recurring.len().min(1 << 16));
        self.recurring.retain_mut(|(start, hash)| {
            let Some(next) = self.words.hashes.get(*start + self.n) else { return false };
            *hash = hash.rotate_left(5).wrapping_mul(0x9e37_79b9_7f4a_7c15) ^ next;
            *counts.entry(*hash).or_default() += 1;
            true
        });
        self.n += 1;
        let mut max_count = 1;
        let mut covered = 0;
        self.recurring.retain(|(start, hash)| {
            let count = counts[hash];
            if count > max_count {
                max_count = count;
                covered = count as usize * (self.words.chars(*start, self.n) + self.n - 1);
            }
            count > 1
        });
        covered
    }

    /// Counts the characters in n-grams that were seen before, each character once.
    fn repeated_chars(&self) -> usize {
        let mut seen = HashSet::new();
        let mut next = 0;
        let mut chars = 0;
        for &(start, hash) in &self.recurring {
            if start >= next && !seen.insert(hash) {
                next = start + self.n;
                chars += self.words.chars(start, self.n);
            }
        }
        chars
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::{PROSE, assert_removes, numbered_lines, step};

    #[test]
    fn the_first_rule_that_fails_is_the_reason() {
        let words = numbered_lines("N", 300).replace('\n', " ");
        assert_removes(
            "gopher_repetition",
            &[
                (format!("{PROSE}\n\nagain\n\nagain"), "repeated_paragraphs"),
                (format!("{PROSE}{}", "\nMenu".repeat(5)), "repeated_lines"),
                (numbered_lines("click here N", 30), "top_2_gram"),
                (format!("{words} {}", &words[..700]), "repeated_5_grams"),
            ],
        );
    }

    #[test]
    fn one_short_sentence_repeats_nothing() {
        let sentence = "The committee approved the budget yesterday.";
        assert!(step(json!({"gopher_repetition": {}}), sentence).is_ok());
    }
}
