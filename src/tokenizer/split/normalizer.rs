//! The normalizers that a tokenizer can be trained with.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokenizers::normalizers::BertNormalizer;
use utoipa::ToSchema;

/// The normalization that is applied to text before it is tokenized. Decoding cannot undo it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Normalizer {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
    Lowercase,
    /// Lowercases the text and strips its accents, as `bert-base-uncased` does. It needs the `bert`
    /// pre-tokenizer.
    Uncased,
}

impl Normalizer {
    pub(in crate::tokenizer) fn apply(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Nfc => ComposingNormalizerBorrowed::new_nfc().normalize(text),
            Self::Nfkc => ComposingNormalizerBorrowed::new_nfkc().normalize(text),
            Self::Nfd => DecomposingNormalizerBorrowed::new_nfd().normalize(text),
            Self::Nfkd => DecomposingNormalizerBorrowed::new_nfkd().normalize(text),
            // The library lowercases each character alone, so a final sigma is no special case.
            Self::Lowercase => text.chars().flat_map(char::to_lowercase).collect(),
            // BERT's own normalizer does this.
            Self::Uncased => text.into(),
        }
    }

    /// Returns the normalizer as `tokenizer.json` spells it.
    pub(in crate::tokenizer) fn to_json(self) -> Option<Value> {
        let name = match self {
            Self::Nfc => "NFC",
            Self::Nfd => "NFD",
            Self::Nfkc => "NFKC",
            Self::Nfkd => "NFKD",
            Self::Lowercase => "Lowercase",
            Self::Uncased => return None,
        };
        Some(json!({"type": name}))
    }

    /// Returns BERT's own normalizer, which runs after `normalizer`.
    pub(in crate::tokenizer) fn bert(normalizer: Option<Self>) -> BertNormalizer {
        BertNormalizer::new(true, true, None, normalizer == Some(Self::Uncased))
    }
}
