//! The result of `train`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::measure::Metrics;
use crate::name::Name;

/// What `train` made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrainResult {
    pub tokenizer: Name,
    /// It is smaller than asked for if the corpus had no more tokens to give.
    pub vocab_size: usize,
    pub training_documents: u64,
    pub training_bytes: u64,
    /// With `superword`, the size of the sample from which the merges across spaces were learned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub superword_sample_bytes: Option<u64>,
    /// With `mix`, what each corpus was to give, and gave.
    pub mix: Option<Vec<MixShare>>,
    pub distinct_pre_tokens: u64,
    /// How many pre-tokens were over 4,096 bytes, and were cut for training.
    pub cut_pre_tokens: u64,
    /// Pre-tokens that occur less often than this were sampled. At 1, all were used.
    pub thinning: u64,
    /// With `base`, this tokenizer's token count divided by the base's. It is measured on the
    /// holdout, or on all the text if there is none.
    pub nsl: Option<f64>,
    /// The metrics on the holdout. They are null if there is none, or if no text fell in it.
    pub metrics: Option<Metrics>,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MixShare {
    pub corpus: Name,
    /// The entry's `name`, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    pub budget_bytes: u64,
    pub training_bytes: u64,
}
