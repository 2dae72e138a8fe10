//! What each trainer needs of a dataset, and a script that trains on one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::DatasetFormat;

/// The program that will train on the dataset.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DatasetTrainer {
    /// The `Trainer` of `transformers`: padded rows with `labels` and `position_ids`, and no
    /// `attention_mask`.
    Transformers,
    /// TRL's `SFTTrainer`: rows without padding, whose `seq_lengths` it reads.
    Trl,
    /// Megatron's `GPTDataset`: the format `megatron`.
    Megatron,
    /// nanoGPT: the format `bin`.
    Nanogpt,
}

impl DatasetTrainer {
    pub const NAMES: [&str; 4] = ["transformers", "trl", "megatron", "nanogpt"];

    pub fn name(self) -> &'static str {
        Self::NAMES[self as usize]
    }

    /// Returns the formats that it reads, with the default first.
    pub fn formats(self) -> &'static [DatasetFormat] {
        match self {
            Self::Transformers | Self::Trl => &[DatasetFormat::Arrow, DatasetFormat::Parquet],
            Self::Megatron => &[DatasetFormat::Megatron],
            Self::Nanogpt => &[DatasetFormat::Bin],
        }
    }

    /// Returns Python that trains a tiny model for ten steps, when it is run in a dataset's folder.
    pub fn script(self) -> &'static str {
        match self {
            Self::Transformers => include_str!("scripts/train_transformers.py"),
            Self::Trl => include_str!("scripts/train_trl.py"),
            Self::Megatron => include_str!("scripts/train_megatron.py"),
            Self::Nanogpt => include_str!("scripts/train_nanogpt.py"),
        }
    }
}
