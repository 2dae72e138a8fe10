//! A model that a user has given the server, or trained on it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Device;
use super::bert::{self, BertClassifier, Config};
use super::embedding::{self, EmbeddingModel};
use super::fasttext::{FastText, Scratch};
use crate::error::{self, Code, Error};
use crate::store::{ObjectId, Store};

pub const FASTTEXT_FILE: &str = "model.bin";
/// The files of a Hugging Face folder that are kept.
pub const FOLDER_FILES: [&str; 8] = [
    bert::WEIGHTS_FILE,
    // A tar's members are matched by suffix, so this must come before `config.json`.
    embedding::POOLING_FILE,
    bert::CONFIG_FILE,
    bert::TOKENIZER_FILE,
    embedding::TOKENIZER_SETTINGS_FILE,
    embedding::MODULES_FILE,
    embedding::SETTINGS_FILE,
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
    /// A model of the same architectures that embeds texts.
    SentenceTransformer,
    /// A static model that embeds texts.
    Model2vec,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ModelInfo {
    pub kind: ModelKind,
    /// The labels, without fastText's `__label__`.
    pub labels: Vec<String>,
    /// Whether it gives values, and not probabilities.
    pub is_regression: bool,
    /// The length of its embeddings. A classifier has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dimensions: Option<usize>,
}

impl ModelInfo {
    pub fn of_fasttext(labels: Vec<String>) -> Self {
        Self { kind: ModelKind::Fasttext, labels, is_regression: false, dimensions: None }
    }

    /// Loads the model in `folder`, whatever its kind, to check and describe it.
    pub fn of_folder(folder: &Path) -> error::Result<Self> {
        let is_classifier = |name: &String| name.ends_with("ForSequenceClassification");
        if folder.join(FASTTEXT_FILE).exists()
            || Config::read(folder)
                .is_ok_and(|config| config.architectures.iter().any(is_classifier))
        {
            return Ok(Model::open(folder, Device::Cpu)?.info);
        }
        let model = EmbeddingModel::open(folder, Device::Cpu)?;
        let kind = match model {
            EmbeddingModel::Transformer(..) => ModelKind::SentenceTransformer,
            EmbeddingModel::Static(_) => ModelKind::Model2vec,
        };
        let dimensions = Some(model.embed(&["a"])?[0].len());
        Ok(Self { kind, labels: Vec::new(), is_regression: false, dimensions })
    }

    pub fn is_bert(&self) -> bool {
        matches!(self.kind, ModelKind::Bert | ModelKind::SentenceTransformer)
    }

    /// The error's pointer is relative to a step's settings.
    pub fn check_classifies(&self) -> error::Result<()> {
        let detail = "The model makes embeddings, and has no labels. It suits `semantic_dedup`.";
        self.dimensions.map_or(Ok(()), |_| Err(Error::invalid("/model", detail)))
    }

    pub fn read(store: &Store, object: &ObjectId) -> error::Result<Self> {
        store.read_json(&object.path(INFO_FILE))
    }
}

/// A classifier, ready to run.
pub struct Model {
    pub info: ModelInfo,
    network: Network,
}

enum Network {
    FastText(Box<FastText>),
    Bert(Box<BertClassifier>),
}

/// Returns the index of the highest score. A tie goes to the last, as in fastText.
pub fn best(scores: &[f32]) -> usize {
    itertools::Itertools::position_max_by(scores.iter(), |a, b| a.total_cmp(b)).unwrap_or(0)
}

/// Makes the error for a model that cannot be loaded or run. `cause` is a clause.
pub fn invalid_model(cause: impl std::fmt::Display) -> Error {
    Code::InvalidModel.error(format!("The model cannot be used: {cause:#}."))
}

impl Model {
    pub fn open(folder: &Path, device: Device) -> error::Result<Self> {
        Self::try_open(folder, device).map_err(invalid_model)
    }

    fn try_open(folder: &Path, device: Device) -> Result<Self> {
        if folder.join(FASTTEXT_FILE).exists() {
            let model = FastText::open(&folder.join(FASTTEXT_FILE))?;
            let info = ModelInfo::of_fasttext(model.labels().into());
            return Ok(Self { info, network: Network::FastText(model.into()) });
        }
        let model = BertClassifier::load(folder, &Config::read(folder)?, device)?;
        let info = ModelInfo {
            kind: ModelKind::Bert,
            labels: model.labels.clone(),
            is_regression: model.is_regression,
            dimensions: None,
        };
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
