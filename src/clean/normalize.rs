//! Unicode normalization.

use std::borrow::Cow;

use icu_normalizer::{
    ComposingNormalizerBorrowed as Composing, DecomposingNormalizerBorrowed as Decomposing,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DocumentStep, Runner, Verdict};

/// Gives equivalent text the same bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Normalize {
    pub form: NormalForm,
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

impl Normalize {
    pub(super) fn runner(&self) -> Runner<'_> {
        Runner::Document(self)
    }
}

impl DocumentStep for Normalize {
    fn apply(&self, text: &str) -> Verdict {
        if text.is_ascii() {
            return Verdict::Keep;
        }
        let normalized = match self.form {
            NormalForm::Nfc => Composing::new_nfc().normalize(text),
            NormalForm::Nfkc => Composing::new_nfkc().normalize(text),
            NormalForm::Nfd => Decomposing::new_nfd().normalize(text),
            NormalForm::Nfkd => Decomposing::new_nfkd().normalize(text),
        };
        match normalized {
            Cow::Owned(normalized) if normalized != text => Verdict::Change(normalized),
            _ => Verdict::Keep,
        }
    }
}
