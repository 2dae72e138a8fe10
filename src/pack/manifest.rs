//! What a dataset says about itself. It holds no names or times, so equal datasets have equal manifests.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{PackStats, Strategy};
use crate::store::FileEntry;
use crate::tokenizer::IdType;

pub const MANIFEST_FILE: &str = "manifest.json";
pub const LINEAGE_FILE: &str = "lineage.json";
pub const TOKENIZER_FOLDER: &str = "tokenizer/";

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(rename_all = "snake_case")]
pub enum Split {
    #[default]
    Train,
    Validation,
}

impl Split {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Train => "train",
            Self::Validation => "validation",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub sequence_length: u32,
    pub strategy: Strategy,
    pub id_type: IdType,
    pub eos_token_id: u32,
    /// Null if rows are not padded.
    pub pad_token_id: Option<u32>,
    pub bos_token_id: Option<u32>,
    pub splits: std::collections::BTreeMap<Split, SplitFiles>,
    /// Every file but this one and the lineage.
    pub files: Vec<FileEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SplitFiles {
    #[serde(flatten)]
    pub stats: PackStats,
    pub data_files: Vec<DataFile>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    pub path: String,
    pub rows: u64,
}
