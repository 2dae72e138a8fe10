//! Keeps a corpus to ASCII.

use icu_normalizer::properties::{CanonicalDecompositionBorrowed, Decomposed};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::rules::{at_most, ratio};
use crate::clean::text::script::{is_negation, is_symbol};
use crate::clean::{DocumentStep, Page, Share, Verdict};

const DEFAULT_MAX_SHARE: Share = Share(0.1);

/// Deletes, transliterates or limits the characters that are not ASCII.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ascii {
    pub mode: AsciiMode,
    /// Documents with a greater share of other characters are removed. The default is 0.1 for
    /// `drop`, and no limit for the other modes.
    pub max_share: Option<Share>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum AsciiMode {
    /// Deletes them. Where words or numbers would fuse, a plain space or hyphen takes their place.
    #[default]
    Delete,
    /// Spells them in ASCII: `Łódź` becomes `Lodz`.
    Transliterate,
    /// Changes nothing, and only removes the documents over `max_share`.
    Drop,
}

impl DocumentStep for Ascii {
    fn apply(&self, page: &Page) -> Verdict {
        let text = page.text;
        if text.is_ascii() {
            return Verdict::Keep;
        }
        let limit = self.max_share.unwrap_or(if self.mode == AsciiMode::Drop {
            DEFAULT_MAX_SHARE
        } else {
            Share(1.0)
        });
        let others = page.chars() - text.bytes().filter(u8::is_ascii).count();
        match (at_most("non_ascii", ratio(others, page.chars()), limit), self.mode) {
            (Err(rejection), _) => Verdict::Remove(rejection),
            (_, AsciiMode::Drop) => Verdict::Keep,
            (_, AsciiMode::Delete) => Verdict::change(only_ascii(text)),
            (_, AsciiMode::Transliterate) => {
                Verdict::change(deunicode::deunicode_with_tofu(&spell_negations(text), ""))
            }
        }
    }
}

fn only_ascii(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut previous = ' ';
    for (at, c) in text.char_indices() {
        let precedes_word = || text[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
        match c {
            _ if c.is_ascii() => kept.push(c),
            _ if c.is_whitespace() => kept.push(' '),
            '−' => kept.push('-'),
            '‐'..='―' if previous.is_alphanumeric() && precedes_word() => kept.push('-'),
            _ if is_symbol(c) && c != '’' && previous.is_alphanumeric() && precedes_word() => {
                kept.push(' ')
            }
            // What is left of a decomposed `≠` would say the opposite.
            _ if is_negation(c) && previous.is_ascii_punctuation() => _ = kept.pop(),
            _ => {}
        }
        previous = c;
    }
    kept
}

/// Writes `≠` as `!=`. The transliteration would only drop the stroke.
fn spell_negations(text: &str) -> String {
    let mut spelled = String::with_capacity(text.len());
    for c in text.chars() {
        let (symbol, mark) = match CanonicalDecompositionBorrowed::new().decompose(c) {
            Decomposed::Expansion(symbol, mark) if is_negation(mark) => (Some(symbol), mark),
            _ => (None, c),
        };
        spelled.extend(symbol);
        match spelled.chars().next_back().filter(|last| is_negation(mark) && is_symbol(*last)) {
            Some(last) => spelled.insert(spelled.len() - last.len_utf8(), '!'),
            None => spelled.push(c),
        }
    }
    spelled
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::{assert_gives, step};

    #[test]
    fn other_characters_are_deleted_transliterated_or_counted() {
        assert_gives(
            json!({"ascii": {}}),
            &[
                ("café\u{a0}olé", "caf ol"),
                ("a =\u{338} b", "a  b"),
                ("1990–95 – a—b", "1990-95  a-b"),
                ("960×540 −5 it’s", "960 540 -5 its"),
            ],
        );
        assert_gives(
            json!({"ascii": {"mode": "transliterate"}}),
            &[("Łódź — “yes”", "Lodz -- \"yes\""), ("a ≠ b <\u{338} c", "a != b !< c")],
        );
        assert_gives(json!({"ascii": {"mode": "drop"}}), &[("a small café", "a small café")]);
        assert_eq!(step(json!({"ascii": {"mode": "drop"}}), "café"), Err("ascii non_ascii".into()));
        assert_eq!(step(json!({"ascii": {}}), "你好"), Err("ascii empty".into()));
    }
}
