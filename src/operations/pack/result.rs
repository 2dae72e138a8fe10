//! The result of `pack`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::name::Name;
use crate::pack::blend::SourceStats;
use crate::pack::{LengthBin, PackStats, Split};

/// What `pack` wrote.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct PackResult {
    /// Null after a dry run.
    pub dataset: Option<Name>,
    /// All splits together.
    #[serde(flatten)]
    pub total: PackStats,
    pub splits: BTreeMap<Split, PackStats>,
    /// What each source gave. It is empty in the jobs of format version 1.
    #[serde(default)]
    pub sources: Vec<SourceStats>,
    /// The documents' lengths by powers of two, with the cuts that each strategy makes.
    pub document_lengths: Vec<LengthBin>,
    /// The documents of which the tokenizer loses some text. It is null in the jobs of format
    /// version 1.
    pub lossy_documents: Option<u64>,
    pub seconds: f64,
}
