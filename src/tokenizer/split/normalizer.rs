//! The normalizers that a tokenizer can be trained with.

use std::borrow::Cow;

use icu_normalizer::{ComposingNormalizerBorrowed, DecomposingNormalizerBorrowed};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokenizers::normalizers::BertNormalizer;
use utoipa::ToSchema;

/// What the tokenizer does to text first. Decoding cannot undo it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Normalizer {
    Nfc,
    Nfd,
    Nfkc,
    Nfkd,
    Lowercase,
    /// Lower case without accents, as in `bert-base-uncased`. Only for `bert`.
    Uncased,
}

impl Normalizer {
    /// The one that a file's `normalizer` is, if it is that alone.
    pub(in crate::tokenizer) fn of(normalizer: &Value) -> Option<Self> {
        serde_json::from_value(normalizer["type"].as_str()?.to_lowercase().into()).ok()
    }

    pub(in crate::tokenizer) fn apply(self, text: &str) -> Cow<'_, str> {
        match self {
            Self::Nfc => ComposingNormalizerBorrowed::new_nfc().normalize(text),
            Self::Nfkc => ComposingNormalizerBorrowed::new_nfkc().normalize(text),
            Self::Nfd => DecomposingNormalizerBorrowed::new_nfd().normalize(text),
            Self::Nfkd => DecomposingNormalizerBorrowed::new_nfkd().normalize(text),
            // By character, as the library does it, so a final sigma is no special case.
            Self::Lowercase => text.chars().flat_map(char::to_lowercase).collect(),
            // BERT's own normalizer does this.
            Self::Uncased => text.into(),
        }
    }

    /// How a file spells it.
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

    /// What BERT does after `normalizer`.
    pub(in crate::tokenizer) fn bert(normalizer: Option<Self>) -> BertNormalizer {
        BertNormalizer::new(true, true, None, normalizer == Some(Self::Uncased))
    }
}
