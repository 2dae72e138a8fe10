//! The result of `sweep`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::measure::sweep::{Recommendation, Saturation, SweepPoint};

/// What `sweep` measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SweepResult {
    /// They are sorted by pre-tokenizer, algorithm, vocabulary size and data size.
    pub points: Vec<SweepPoint>,
    /// With several data sizes, one for each pre-tokenizer, algorithm and vocabulary size.
    pub saturation: Vec<Saturation>,
    /// With `model`, one for each pre-tokenizer and algorithm, from the largest data size.
    pub recommendation: Option<Vec<Recommendation>>,
    pub seconds: f64,
}
