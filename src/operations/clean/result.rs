//! The result of `clean`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::gibberish::Point;
use crate::clean::{SourceTally, StepTally};
use crate::name::Name;

/// `documents_in` is always `documents_out` plus what the steps removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CleanResult {
    pub corpus: Name,
    pub documents_in: u64,
    pub documents_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub steps: Vec<StepTally>,
    /// In a job with `corpora`, the same counts for each of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceTally>,
    /// With `gibberish` by `embedding`, a sample of what it flagged and kept, to plot.
    pub projection: Option<Vec<Point>>,
    pub seconds: f64,
}
