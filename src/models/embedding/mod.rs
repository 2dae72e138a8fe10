//! Models that turn a text into a vector: sentence transformers, and model2vec's static ones.

mod embedder;
mod files;
mod model2vec;

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

pub use embedder::{EMBEDDING_DIMENSIONS, Embedder};
pub use files::EmbeddingFiles;

use self::model2vec::StaticModel;
use super::Device;
use super::bert::{Bert, CONFIG_FILE, Config, Pooling};
use super::model::invalid_model;
use crate::error;

pub const MODULES_FILE: &str = "modules.json";
pub const POOLING_FILE: &str = "1_Pooling/config.json";
pub const SETTINGS_FILE: &str = "sentence_bert_config.json";
pub const TOKENIZER_SETTINGS_FILE: &str = "tokenizer_config.json";
/// This is what all-MiniLM-L6-v2's own settings say.
const DEFAULT_MODEL_TOKENS: usize = 256;

pub enum EmbeddingModel {
    Transformer(Box<Bert>, Pooling),
    Static(Box<StaticModel>),
}

/// Scales `vector` to unit length, unless it is zero.
pub fn normalize(vector: &mut [f32]) {
    let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
    vector.iter_mut().for_each(|value| *value /= length.max(f32::MIN_POSITIVE));
}

/// Returns null for a file that is not there.
fn read_settings(folder: &Path, file: &str) -> Result<Value> {
    let Ok(json) = std::fs::read(folder.join(file)) else { return Ok(Value::Null) };
    serde_json::from_slice(&json).with_context(|| file.to_owned())
}

fn pooling(settings: &Value) -> Result<Pooling> {
    let flags = settings.as_object().into_iter().flatten().filter(|(_, is_on)| **is_on == true);
    let modes = flags.filter_map(|(flag, _)| flag.strip_prefix("pooling_mode_"));
    match modes.chain(settings["pooling_mode"].as_str()).collect::<Vec<_>>()[..] {
        [] | ["mean" | "mean_tokens"] => Ok(Pooling::Mean),
        ["cls" | "cls_token"] => Ok(Pooling::FirstToken),
        ref other => bail!("it pools by {other:?}, and not by the mean or the first token"),
    }
}

impl EmbeddingModel {
    pub fn open(folder: &Path, device: Device) -> error::Result<Self> {
        Self::try_open(folder, device).map_err(invalid_model)
    }

    /// Opens all-MiniLM-L6-v2, whose folder lacks the files with its settings.
    pub fn open_default(folder: &Path, device: Device) -> error::Result<Self> {
        let bert = Embedder::load_bert(folder, DEFAULT_MODEL_TOKENS, device)?;
        Ok(Self::Transformer(bert.into(), Pooling::Mean))
    }

    pub(super) fn try_open(folder: &Path, device: Device) -> Result<Self> {
        if let Some(model) = StaticModel::load(folder, &read_settings(folder, CONFIG_FILE)?)? {
            return Ok(Self::Static(model.into()));
        }
        let config = Config::read(folder)?;
        let modules = read_settings(folder, MODULES_FILE)?;
        // The states of a model for masked words say little about meaning.
        ensure!(
            !modules.is_null() || config.architectures.iter().any(|name| name.ends_with("Model")),
            "its `architectures` are {:?}, and not a sequence classifier or a sentence transformer",
            config.architectures
        );
        for kind in modules.as_array().into_iter().flatten().filter_map(|it| it["type"].as_str()) {
            let is_known =
                ["Transformer", "Pooling", "Normalize"].iter().any(|it| kind.ends_with(it));
            ensure!(is_known, "it has the module `{kind}`, which does not run here");
        }
        let limit = read_settings(folder, SETTINGS_FILE)?["max_seq_length"].as_u64();
        let limit =
            limit.or(read_settings(folder, TOKENIZER_SETTINGS_FILE)?["model_max_length"].as_u64());
        let max_tokens = config.max_tokens().min(limit.unwrap_or(u64::MAX) as usize);
        ensure!(max_tokens > 2, "it has no room for text");
        let bert = Bert::load(folder, &config, max_tokens, device)?;
        Ok(Self::Transformer(bert.into(), pooling(&read_settings(folder, POOLING_FILE)?)?))
    }

    /// Returns a unit vector for each text, or zeros if the model knows none of its tokens.
    pub fn embed(&self, texts: &[&str]) -> error::Result<Vec<Vec<f32>>> {
        let vectors = match self {
            Self::Transformer(bert, pooling) => bert.pooled(texts, *pooling),
            Self::Static(model) => texts.iter().map(|text| model.sum(text)).collect(),
        };
        let mut vectors = vectors.map_err(invalid_model)?;
        vectors.iter_mut().for_each(|vector| normalize(vector));
        match vectors.iter().flatten().all(|value| value.is_finite()) {
            true => Ok(vectors),
            false => Err(invalid_model("it gives a value that is not a number")),
        }
    }
}
