//! The choices that a caller has when it encodes a text.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result};

/// The method that cuts each pre-token into tokens (Uzan et al. 2024). `merges` is the tokenizer's
/// own method, `longest_prefix` always takes the longest token that fits, and `fewest_tokens` takes
/// as few tokens as possible.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Segmentation {
    /// Uses the tokenizer's own method, which for BPE is to apply its merges.
    #[default]
    Merges,
    LongestPrefix,
    /// A tie goes to the longest last token.
    FewestTokens,
}

/// Each merge takes 1/(1 − dropout) draws, which has no bound near 1.
const MAX_DROPOUT: f64 = 0.9;

#[derive(Clone, Copy, Debug, Default)]
pub struct EncodeOptions {
    /// Reads special tokens in the text as such, rather than as plain text.
    pub allow_special: bool,
    /// Adds the tokens of the file's post-processor, such as `[CLS]`.
    pub add_special_tokens: bool,
    pub segmentation: Segmentation,
    /// BPE skips each merge with this probability.
    pub dropout: f64,
    pub seed: u64,
}

impl EncodeOptions {
    /// Returns whether pre-tokens are cut in another way than the model's own.
    pub(super) fn is_varied(&self) -> bool {
        self.dropout > 0.0 || self.segmentation != Segmentation::Merges
    }

    /// Checks what can be checked without a tokenizer.
    pub fn check(&self) -> Result<()> {
        if !(0.0..=MAX_DROPOUT).contains(&self.dropout) && self.dropout != 1.0 {
            Err(Error::invalid(
                "/dropout",
                format!(
                    "`dropout` is a probability, from 0 to {MAX_DROPOUT}, or 1 for no merges. The \
                     usual one is 0.1."
                ),
            ))
        } else if self.dropout > 0.0 && self.segmentation != Segmentation::Merges {
            Err(Error::invalid(
                "/dropout",
                "`dropout` skips merges, so it needs the `segmentation` `merges`.",
            ))
        } else {
            Ok(())
        }
    }
}
