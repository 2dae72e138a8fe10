//! What one source gave to a dataset.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// What one source gave to the `train` split.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SourceStats {
    pub name: String,
    /// A document that is repeated counts each time.
    pub documents: u64,
    pub distinct_documents: u64,
    pub tokens: u64,
    /// Its part of the split's tokens.
    pub share: f64,
    /// The share that it was to have.
    pub weight: f64,
    /// `tokens` divided by `epoch_tokens`.
    pub epochs: f64,
    /// The tokens of the whole source, with `repeat` and without its validation documents.
    pub epoch_tokens: u64,
    /// It is true if only part of the source was encoded, so that `epoch_tokens` is an estimate.
    pub is_estimated: bool,
    /// How many of its `documents` were rearranged for fill-in-the-middle.
    pub fim_documents: u64,
    /// The tokens of those documents.
    pub fim_tokens: u64,
    /// The tokens of the longest of its `documents`.
    pub longest_document: u64,
    pub validation: SourceValidation,
}

/// What one source gave to the `validation` split.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SourceValidation {
    pub documents: u64,
    pub tokens: u64,
    /// In a blend of several sources, the folder that has these documents alone.
    pub folder: Option<String>,
}
