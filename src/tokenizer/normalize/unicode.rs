//! Unicode's four normal forms, by the older tables that the library has.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use unicode_normalization_alignments::UnicodeNormalization;

#[derive(Clone, Copy)]
pub enum Form {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
}

impl Form {
    /// ICU is quick to find where a text stops being normal. What is normal by its tables is also
    /// normal by older ones, so only the rest needs the library's slow normalizer.
    pub fn apply(self, text: &str) -> Cow<'_, str> {
        if text.is_ascii() {
            return text.into();
        }
        let mut out = String::new();
        let mut rest = text;
        loop {
            let normal = self.normal_bytes(rest);
            if normal == text.len() {
                return text.into();
            } else if normal == rest.len() {
                return (out + rest).into();
            }
            // No ASCII character combines with what is before it.
            let bytes = rest.as_bytes();
            let start = bytes[..normal].iter().rposition(u8::is_ascii).unwrap_or(0);
            let end = (normal + 1..rest.len()).find(|&at| bytes[at].is_ascii());
            let end = end.unwrap_or(rest.len());
            out.push_str(&rest[..start]);
            self.append(&rest[start..end], &mut out);
            rest = &rest[end..];
        }
    }

    fn normal_bytes(self, text: &str) -> usize {
        let (normal, _) = match self {
            Self::Nfc => ComposingNormalizerBorrowed::new_nfc().split_normalized(text),
            Self::Nfkc => ComposingNormalizerBorrowed::new_nfkc().split_normalized(text),
            Self::Nfd => DecomposingNormalizerBorrowed::new_nfd().split_normalized(text),
            Self::Nfkd => DecomposingNormalizerBorrowed::new_nfkd().split_normalized(text),
        };
        normal.len()
    }

    fn append(self, text: &str, out: &mut String) {
        match self {
            Self::Nfc => out.extend(text.nfc().map(|(c, _)| c)),
            Self::Nfkc => out.extend(text.nfkc().map(|(c, _)| c)),
            Self::Nfd => out.extend(text.nfd().map(|(c, _)| c)),
            Self::Nfkd => out.extend(text.nfkd().map(|(c, _)| c)),
        }
    }
}
