//! What a sweep finds.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::measure::{Figures, Overlap, Sizing};
use crate::name::Name;
use crate::tokenizer::{Algorithm, PreTokenizer};

/// What `sweep` measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SweepResult {
    /// By pre-tokenizer, then algorithm, then vocabulary size, then data size.
    pub points: Vec<SweepPoint>,
    /// With several data sizes, one for each pre-tokenizer, algorithm and vocabulary size.
    pub saturation: Vec<Saturation>,
    /// With `model`, one for each pre-tokenizer and algorithm, from the largest data size.
    pub recommendation: Option<Vec<Recommendation>>,
    pub seconds: f64,
}

/// One tokenizer of a sweep, and its figures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SweepPoint {
    /// Its index, by which it can be kept as a tokenizer.
    pub point: usize,
    pub algorithm: Algorithm,
    pub pre_tokenizer: PreTokenizer,
    pub vocab_size: usize,
    /// As asked for, or else all that there was.
    pub data_bytes: u64,
    /// What whole documents made of that.
    pub training_bytes: u64,
    pub thinning: u64,
    #[serde(flatten)]
    pub figures: PointFigures,
    #[serde(flatten)]
    pub overlap: Overlap,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PointFigures {
    /// Under `vocab_size` if the sample had no more tokens to give.
    pub trained_vocab_size: usize,
    #[serde(flatten)]
    pub metrics: Figures,
    /// The share of the pre-tokens' occurrences that are one token.
    pub single_token_share: Option<f64>,
    /// Bytes over pre-tokens, which no vocabulary can pass.
    pub ceiling_bytes_per_token: Option<f64>,
    /// The compression of each corpus that was measured on.
    pub corpora: Vec<CorpusFigures>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CorpusFigures {
    pub corpus: Name,
    pub bytes: u64,
    pub tokens: u64,
    pub bytes_per_token: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Saturation {
    pub algorithm: Algorithm,
    pub pre_tokenizer: PreTokenizer,
    pub vocab_size: usize,
    pub status: SaturationStatus,
    /// The smallest size from which bytes per token stays within `tolerance` of the largest's.
    pub data_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub enum SaturationStatus {
    #[serde(rename = "reached")]
    Reached,
    /// Only the largest size is within the tolerance, so more data may still help.
    #[serde(rename = "not reached")]
    NotReached,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Recommendation {
    pub algorithm: Algorithm,
    pub pre_tokenizer: PreTokenizer,
    #[serde(flatten)]
    pub sizing: Sizing,
}
