//! What a dataset says about itself. It holds no times, and no names but those of a blend's sources,
//! so equal datasets have equal manifests.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::blend::SourceStats;
use super::{DatasetTrainer, PackStats, StoredType, Strategy};
use crate::store::FileEntry;

pub const MANIFEST_FILE: &str = "manifest.json";
pub const LINEAGE_FILE: &str = "lineage.json";
pub const TOKENIZER_FOLDER: &str = "tokenizer/";

/// The files that `pack` writes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DatasetFormat {
    /// A folder for `datasets.load_from_disk`.
    #[default]
    Arrow,
    /// Files for `datasets.load_dataset`.
    Parquet,
    /// Megatron's `.bin` and `.idx`, with a sequence for each document.
    Megatron,
    /// nanoGPT's `train.bin` and `val.bin`.
    Bin,
}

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
    pub format: DatasetFormat,
    /// It is left out if unset, so that such datasets keep the fingerprints that they had.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trainer: Option<DatasetTrainer>,
    pub id_type: StoredType,
    pub eos_token_id: u32,
    /// The id that pads rows, or null if they are not padded.
    pub pad_token_id: Option<u32>,
    pub bos_token_id: Option<u32>,
    pub splits: std::collections::BTreeMap<Split, SplitFiles>,
    /// Only a blend has them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<SourceStats>,
    /// Lists every file except the manifest, the card and the lineage.
    pub files: Vec<FileEntry>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SplitFiles {
    #[serde(flatten)]
    pub stats: PackStats,
    pub parts: Vec<Part>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The data file, and then any that go with it.
    pub paths: Vec<String>,
    pub rows: u64,
}

impl Manifest {
    pub(super) fn first_path(&self) -> &str {
        &self.splits[&Split::Train].parts[0].paths[0]
    }
}
