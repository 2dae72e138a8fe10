//! The sentence transformer, which turns a short text into a vector.

use std::fmt::Display;
use std::fs;
use std::path::Path;

use ndarray::Axis;
use tokenizers::{Tokenizer, TruncationParams};

use super::bert::{Bert, Config};
use crate::error::{Code, Error, Result};

pub const MODEL_REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const MODEL_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
pub const EMBEDDING_DIMENSIONS: usize = 384;
const LAYERS: usize = 6;

/// Gibberish breaks into many tokens, and this many show it as well as more would.
const MAX_TOKENS: usize = 96;

pub struct Embedder {
    model: Bert,
    tokenizer: Tokenizer,
}

impl Embedder {
    pub fn load(folder: &Path) -> Result<Self> {
        let load = || -> tokenizers::Result<Self> {
            let [config, tokenizer, weights] = MODEL_FILES.map(|file| {
                fs::read(folder.join(file)).map_err(|error| format!("{file}: {error}"))
            });
            let config: Config = serde_json::from_slice(&config?)?;
            if (config.hidden_size, config.num_hidden_layers) != (EMBEDDING_DIMENSIONS, LAYERS) {
                return Err("it holds another model".into());
            }
            let truncation = TruncationParams { max_length: MAX_TOKENS, ..Default::default() };
            let mut tokenizer = Tokenizer::from_bytes(tokenizer?)?;
            tokenizer.with_padding(None).with_truncation(Some(truncation))?;
            Ok(Self { model: Bert::load(&config, &weights?)?, tokenizer })
        };
        load().map_err(|error| {
            Self::unavailable(format!("The folder {} cannot be used ({error}).", folder.display()))
        })
    }

    /// Makes the error for a model that cannot be loaded, which also says how to supply it.
    pub fn unavailable(cause: impl Display) -> Error {
        Code::ModelUnavailable.error(format!(
            "`gibberish` by `embedding` needs {MODEL_REPOSITORY}. {cause} Put its {} in a folder \
             and start the server with `--embedding-model DIR`, or use the `ngram` method.",
            MODEL_FILES.join(", ")
        ))
    }

    /// Returns the mean of the text's token vectors, at unit length. Texts go one at a time, so
    /// that a result never depends on what else was in its batch.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        let embed = || -> tokenizers::Result<Vec<f32>> {
            let encoding = self.tokenizer.encode_fast(text, true)?;
            let sum = self.model.forward(encoding.get_ids())?.sum_axis(Axis(0));
            Ok((&sum / sum.dot(&sum).sqrt()).to_vec())
        };
        embed().map_err(|error| Error::internal(format!("The embedding model failed: {error}")))
    }
}
