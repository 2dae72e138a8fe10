//! Unicode normalization, and the folding that may go with it.

use std::borrow::Cow;
use std::sync::LazyLock;

use icu_normalizer::{
    ComposingNormalizerBorrowed as Composing, DecomposingNormalizerBorrowed as Decomposing,
};
use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::step::regex;
use crate::clean::text::script::{is_negation, is_symbol};
use crate::clean::{DocumentStep, Page, Verdict};
use crate::simd::find_window;

/// Gives equivalent text the same bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Normalize {
    pub form: NormalForm,
    /// `é` becomes `e`. The marks of `≠`, of `й` and of Thai's or Devanagari's vowels are not
    /// accents, and stay.
    pub strip_accents: bool,
    pub lowercase: bool,
    /// Trims lines, makes each run of spaces one space, and each run of blank lines one blank line.
    pub whitespace: bool,
}

/// `nfc` and `nfd` lose nothing. `nfkc` and `nfkd` also fold look-alikes, so `10⁶` becomes `106`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum NormalForm {
    #[default]
    #[serde(alias = "NFC")]
    Nfc,
    #[serde(alias = "NFD")]
    Nfd,
    #[serde(alias = "NFKC")]
    Nfkc,
    #[serde(alias = "NFKD")]
    Nfkd,
}

impl NormalForm {
    fn apply(self, text: &str) -> Cow<'_, str> {
        match self {
            _ if text.is_ascii() => text.into(),
            Self::Nfc if find_window(text.as_bytes(), 0, nfc_may_change).is_none() => text.into(),
            Self::Nfc => Composing::new_nfc().normalize(text),
            Self::Nfkc => Composing::new_nfkc().normalize(text),
            Self::Nfd => Decomposing::new_nfd().normalize(text),
            Self::Nfkd => Decomposing::new_nfkd().normalize(text),
        }
    }
}

/// Returns false unless NFC may change the character that begins with these bytes, or join it to
/// the one before. It knows only the commonest scripts, and spares those the library's slower scan.
#[inline(always)]
fn nfc_may_change([first, second, third, ..]: [u8; 8]) -> bool {
    let within = |byte: u8, low: u8, high: u8| byte.wrapping_sub(low) <= high - low;
    let is_latin = first < 0xcc;
    let is_greek_or_cyrillic = within(first, 0xce, 0xd1) & !((first == 0xce) & (second == 0x87));
    let is_punctuation = (first == 0xe2) & (second == 0x80) & (third > 0x81);
    let is_kana_mark = ((second == 0x80) & within(third, 0xaa, 0xaf))
        | ((second == 0x82) & within(third, 0x99, 0x9a));
    let is_kana = (first == 0xe3) & !is_kana_mark;
    let is_han_or_hangul = within(first, 0xe4, 0xed) & !((first == 0xea) & (second < 0xb0));
    let is_full_width = (first == 0xef) & (second >= 0xbc);
    !(is_latin | is_greek_or_cyrillic | is_punctuation | is_kana | is_han_or_hangul | is_full_width)
}

impl DocumentStep for Normalize {
    fn apply(&self, page: &Page) -> Verdict {
        let mut text = match self.form.apply(page.text) {
            Cow::Owned(changed) => keeping_escapes(self.form, page.text, changed).into(),
            unchanged => unchanged,
        };
        if self.lowercase {
            text = text.to_lowercase().into();
        }
        if self.strip_accents && !text.is_ascii() {
            text = without_accents(&NormalForm::Nfd.apply(&text)).into();
        }
        // Folding can leave text that is no longer in the form.
        if self.lowercase || self.strip_accents {
            text = self.form.apply(&text).into_owned().into();
        }
        if self.whitespace {
            let lines = text.trim().lines().map(|line| line.split_whitespace().join(" "));
            text = lines.dedup_by(|a, b| a.is_empty() && b.is_empty()).join("\n").into();
        }
        Verdict::rewrite(page.text, text)
    }
}

/// Returns `normalized`, unless it joined a mark to the letter of an escape such as `\n`. Then the
/// parts of `text` around each such escape are normalized apart.
fn keeping_escapes(form: NormalForm, text: &str, normalized: String) -> String {
    static BEFORE_MARK: LazyLock<Regex> =
        LazyLock::new(|| regex(r"(\\(?:[abfnrtv]|[ux][[:xdigit:]]{2,4}))\p{Mark}"));
    let ends = BEFORE_MARK.captures_iter(text).filter_map(|found| Some(found.get(1)?.end()));
    let cuts = [0].into_iter().chain(ends).chain([text.len()]).collect_vec();
    if cuts.len() == 2 {
        return normalized;
    }
    cuts.windows(2).map(|part| form.apply(&text[part[0]..part[1]])).collect()
}

fn without_accents(decomposed: &str) -> String {
    let mut base = ' ';
    let stays = |c: &char| {
        if !matches!(c, '\u{300}'..='\u{36f}' | '\u{1ab0}'..='\u{1aff}' | '\u{1dc0}'..='\u{1dff}') {
            base = *c;
            return true;
        }
        // In Cyrillic, every mark but that of a stressed vowel makes another letter.
        let is_cyrillic = matches!(base, '\u{400}'..='\u{52f}');
        let is_stress =
            matches!(c, '\u{300}' | '\u{301}') && "аеиоуыэюяієАЕИОУЫЭЮЯІЄъЪ".contains(base);
        (is_cyrillic && !is_stress) || (is_negation(*c) && is_symbol(base))
    };
    decomposed.chars().filter(stays).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::clean::tests::assert_gives;

    #[test]
    fn the_quick_scan_passes_only_what_nfc_leaves_alone() {
        use unicode_normalization_alignments::char::canonical_combining_class;
        use unicode_normalization_alignments::{IsNormalized, is_nfc_quick};

        for c in '\0'..=char::MAX {
            let mut bytes = [0; 8];
            c.encode_utf8(&mut bytes);
            if !super::nfc_may_change(bytes) {
                assert_eq!(is_nfc_quick([c].into_iter()), IsNormalized::Yes, "{c:?}");
                assert_eq!(canonical_combining_class(c), 0, "{c:?}");
                assert!(
                    super::Composing::new_nfc().is_normalized(&format!("a\u{345}{c}")),
                    "{c:?}"
                );
            }
        }
    }

    #[test]
    fn folding_is_an_explicit_choice() {
        assert_gives(
            json!({"normalize": {"form": "nfkd", "strip_accents": true, "lowercase": true}}),
            &[("Café 10⁶ İ", "cafe 106 i")],
        );
        assert_gives(
            json!({"normalize": {"strip_accents": true}}),
            &[
                ("Việt น้ำ हिन्दी 한글", "Viet น้ำ हिन्दी 한글"),
                ("ёлка Ўзбек ѓ за\u{301}мок ά ≮ ↛", "ёлка Ўзбек ѓ замок α ≮ ↛"),
            ],
        );
        assert_gives(json!({"normalize": {}}), &[("e\u{301}\\n\u{301}", "é\\n\u{301}")]);
        assert_gives(
            json!({"normalize": {"whitespace": true}}),
            &[("\n a \t b\u{a0}c \r\n \n\n\nd\n", "a b c\n\nd")],
        );
    }
}
