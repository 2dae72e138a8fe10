//! The rules of C4 (Raffel et al. 2020), as FineWeb applies them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::rules::{Meter, at_least};
use crate::clean::text::citations::without_citations;
use crate::clean::text::script::{self, hidden_words, is_closing_quote, is_symbol, is_terminal};
use crate::clean::text::words;
use crate::clean::{DocumentStep, Page, Rejection, Verdict};

const POLICY_NOTICES: [&str; 6] = [
    "terms of use",
    "privacy policy",
    "cookie policy",
    "uses cookies",
    "use of cookies",
    "use cookies",
];

/// Drops lines that are not prose, and then documents with too little left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct C4 {
    pub min_sentences: u32,
    /// Lines with fewer words are dropped.
    pub min_line_words: u32,
    /// Lines with a longer word are dropped.
    pub max_word_length: u32,
    /// Drop lines that do not end a sentence. C4 did, and FineWeb does not.
    pub terminal_punctuation: bool,
    /// Delete `[1]`, `[edit]` and `[citation needed]`.
    pub citations: bool,
    /// With `citations`, also delete the brackets that cannot be one, such as `items[0]` and `[]`.
    /// C4 did.
    pub all_brackets: bool,
    /// Drop lines that mention JavaScript.
    pub javascript: bool,
    /// Drop lines with a cookie or policy notice.
    pub policy_notices: bool,
    /// Remove documents with "lorem ipsum".
    pub lorem_ipsum: bool,
    /// Remove documents with `{`.
    pub curly_bracket: bool,
}

impl Default for C4 {
    fn default() -> Self {
        Self {
            min_sentences: 5,
            min_line_words: 3,
            max_word_length: 1000,
            terminal_punctuation: false,
            citations: true,
            all_brackets: false,
            javascript: true,
            policy_notices: true,
            lorem_ipsum: true,
            curly_bracket: true,
        }
    }
}

impl DocumentStep for C4 {
    fn apply(&self, page: &Page) -> Verdict {
        let min_sentences = self.min_sentences as usize;
        let read = self.read_lines(page, min_sentences, |reason| Err(Rejection::new(reason)));
        let kept = read.and_then(|(kept, sentences)| {
            at_least("too_few_sentences", sentences as f64, self.min_sentences).map(|()| kept)
        });
        kept.map_or_else(Verdict::Remove, |kept| Verdict::rewrite(page.text, kept))
    }
}

impl C4 {
    /// Measures the sentences, and the lines that would each have the document removed.
    pub(super) fn measure(&self, page: &Page, meter: &mut Meter) {
        let mut found = Vec::new();
        let read = self.read_lines(page, usize::MAX, |reason| {
            found.push(reason);
            Ok(())
        });
        meter.measure("sentences", read.map_or(0, |(_, sentences)| sentences) as f64);
        for reason in ["lorem_ipsum", "curly_bracket"] {
            meter.measure(reason, found.iter().filter(|found| **found == reason).count() as f64);
        }
    }

    /// Returns the lines that are kept, and their sentences, which are counted up to `enough`.
    fn read_lines(
        &self,
        page: &Page,
        enough: usize,
        mut forbidden: impl FnMut(&'static str) -> Result<(), Rejection>,
    ) -> Result<(String, usize), Rejection> {
        let mut kept = String::with_capacity(page.text.len());
        let mut sentences = 0;
        for line in page.lines().map(str::trim).filter(|line| self.has_usual_words(line)) {
            let line = if self.citations {
                without_citations(line, self.all_brackets)
            } else {
                line.into()
            };
            if self.terminal_punctuation && !ends_a_sentence(&line) {
                continue;
            }
            let lower = line.to_ascii_lowercase();
            if self.lorem_ipsum && lower.contains("lorem ipsum") {
                forbidden("lorem_ipsum")?;
            }
            if self.javascript && lower.contains("javascript") {
                continue;
            }
            if self.curly_bracket && line.contains('{') {
                forbidden("curly_bracket")?;
            }
            if self.policy_notices && POLICY_NOTICES.iter().any(|notice| lower.contains(notice)) {
                continue;
            }
            if sentences < enough {
                sentences += count_sentences(&line);
            }
            kept.extend([if kept.is_empty() { "" } else { "\n" }, &line]);
        }
        Ok((kept, sentences))
    }

    fn has_usual_words(&self, line: &str) -> bool {
        let min_words = self.min_line_words as usize;
        let max_chars = self.max_word_length as usize;
        let is_overlong = |word: &str| {
            word.len() > max_chars && word.chars().count() > max_chars && hidden_words(word) == 0
        };
        // Ethiopic has a mark of its own between words.
        let spaced =
            line.split(|c: char| c.is_whitespace() || c == '፡').filter(|word| !word.is_empty());
        let words = spaced.clone().take(min_words).count();
        (words == min_words || words + hidden_words(line) >= min_words)
            && (line.len() <= max_chars || !spaced.into_iter().any(is_overlong))
    }
}

fn ends_a_sentence(line: &str) -> bool {
    !line.ends_with("...")
        && line.ends_with(|c| is_terminal(c) || is_closing_quote(c) || script::has_no_full_stop(c))
}

/// Counts the sentences of `line`. Each begins with the first word after a terminal mark.
fn count_sentences(line: &str) -> usize {
    let mut count = 0;
    let mut is_open = false;
    words::split(line, |word| {
        if !word.chars().all(is_symbol) {
            count += usize::from(!is_open);
            is_open = !word.ends_with(script::has_no_full_stop);
        } else if word.chars().count() == 1 && word.starts_with(is_terminal) {
            is_open = false;
        }
    });
    count
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::{PROSE, assert_gives, assert_removes};

    #[test]
    fn the_first_rule_that_fails_is_the_reason() {
        let abbreviated =
            "Dr. Lee met Mr. J. Smith in the U.S. today... It cost 3.50 a head. Really.";
        assert_removes(
            "c4",
            &[
                (format!("{PROSE}\nLorem Ipsum dolor sit."), "lorem_ipsum"),
                (format!("{PROSE}\nif (x) {{ y }}"), "curly_bracket"),
                (abbreviated.into(), "too_few_sentences"),
            ],
        );
    }

    #[test]
    fn lines_that_are_not_prose_are_dropped() {
        let cluttered = format!(
            "Home\n{}\nPlease enable JavaScript now.\nRead our Privacy Policy here.\nsee {} there",
            PROSE.replace("budget", "budget[12][edit]"),
            "x".repeat(1001)
        );
        assert_gives(json!({"c4": {}}), &[(&cluttered, PROSE)]);
        assert_gives(
            json!({"c4": {"terminal_punctuation": true}}),
            &[(&format!("A line with no end\n{PROSE}"), PROSE)],
        );
    }
}
