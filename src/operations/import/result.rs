//! The result of `import`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::name::Name;

/// What `import` read, and what it could not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ImportResult {
    pub corpus: Name,
    /// How many files were read. Those that the corpus had already are not added twice.
    pub files: u64,
    pub bytes: u64,
    pub documents: u64,
    pub text_bytes: u64,
    /// How many records of those files were skipped. The corpus's `/files` says which and why.
    pub skipped_records: u64,
    pub skipped_files: SkippedFiles,
    pub seconds: f64,
}

/// The files that matched and were not added.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedFiles {
    pub count: u64,
    /// How many of them were left out for being hidden.
    #[serde(default)]
    pub hidden: u64,
    /// The first hundred, unreadable ones first.
    pub examples: Vec<SkippedFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedFile {
    pub file: String,
    pub reason: String,
}
