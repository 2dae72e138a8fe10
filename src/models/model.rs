//! A model that a user has given the server, or trained on it.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::bert::{self, BertClassifier, Config};
use super::fasttext::{FastText, Scratch};
use crate::error::{self, Code, Error};
use crate::store::{ObjectId, Store};

pub const FASTTEXT_FILE: &str = "model.bin";
/// The files of a Hugging Face folder that are kept. The model runs on the first three.
pub const FOLDER_FILES: [&str; 5] = [
    bert::WEIGHTS_FILE,
    bert::CONFIG_FILE,
    bert::TOKENIZER_FILE,
    "tokenizer_config.json",
    "special_tokens_map.json",
];
/// Holds the [`ModelInfo`] in a model's object, so that a spec is checked without loading it.
pub const INFO_FILE: &str = "info.json";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ModelKind {
    Fasttext,
    /// A sequence classifier of the BERT, RoBERTa or XLM-R architecture.
    Bert,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelInfo {
    pub kind: ModelKind,
    /// The labels, without fastText's `__label__`.
    pub labels: Vec<String>,
    /// Whether it gives values, and not probabilities.
    pub is_regression: bool,
}

impl ModelInfo {
    pub fn read(store: &Store, object: &ObjectId) -> error::Result<Self> {
        store.read_json(&object.path(INFO_FILE))
    }
}

pub struct Model {
    pub info: ModelInfo,
    network: Network,
}

enum Network {
    FastText(FastText),
    Bert(Box<BertClassifier>),
}

/// Returns the index of the highest score, and of the last such, as fastText does.
pub fn best(scores: &[f32]) -> usize {
    itertools::Itertools::position_max_by(scores.iter(), |a, b| a.total_cmp(b)).unwrap_or(0)
}

/// Makes the error for a model that cannot be loaded or run. `cause` is a clause.
pub fn invalid_model(cause: impl std::fmt::Display) -> Error {
    Code::InvalidModel.error(format!("The model cannot be used: {cause:#}."))
}

impl Model {
    pub fn open(folder: &Path) -> error::Result<Self> {
        Self::try_open(folder).map_err(invalid_model)
    }

    fn try_open(folder: &Path) -> Result<Self> {
        if folder.join(FASTTEXT_FILE).exists() {
            let model = FastText::open(&folder.join(FASTTEXT_FILE))?;
            let labels = model.labels().into();
            let info = ModelInfo { kind: ModelKind::Fasttext, labels, is_regression: false };
            return Ok(Self { info, network: Network::FastText(model) });
        }
        let config = Config::read(folder)?;
        let is_classifier = |name: &String| name.ends_with("ForSequenceClassification");
        ensure!(
            config.architectures.iter().any(is_classifier),
            "its `architectures` are {:?}, and not a sequence classifier",
            config.architectures
        );
        let model = BertClassifier::load(folder, &config)?;
        let labels = model.labels.clone();
        let info = ModelInfo { kind: ModelKind::Bert, labels, is_regression: model.is_regression };
        Ok(Self { info, network: Network::Bert(model.into()) })
    }

    /// Estimates the memory that loading the model in `folder` takes, beside what is mapped.
    pub fn memory_bytes(folder: &Path) -> u64 {
        let size = |file| fs::metadata(folder.join(file)).map_or(0, |file| file.len());
        // Half-precision weights double, and a fastText model's words are a small part of it.
        (96 << 20) + 2 * size(bert::WEIGHTS_FILE) + size(FASTTEXT_FILE) / 8
    }

    /// Returns, for each text, each label's probability or a regression's value.
    pub fn scores(&self, texts: &[&str], scratch: &mut Scratch) -> error::Result<Vec<Vec<f32>>> {
        let scores: Vec<_> = match &self.network {
            Network::FastText(model) => {
                texts.iter().map(|text| model.probabilities(text, scratch)).collect()
            }
            Network::Bert(model) => model.scores(texts).map_err(invalid_model)?,
        };
        match scores.iter().flatten().all(|score| score.is_finite()) {
            true => Ok(scores),
            false => Err(invalid_model("it gives a score that is not a number")),
        }
    }
}
