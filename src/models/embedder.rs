//! The sentence transformer, which turns a short text into a vector.

use std::fmt::Display;
use std::path::Path;

use super::bert::{Bert, Config, Pooling};
use crate::error::{Code, Error, Result};

pub const MODEL_REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const MODEL_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
pub const EMBEDDING_DIMENSIONS: usize = 384;
const LAYERS: usize = 6;

/// Gibberish breaks into many tokens, and this many show it as well as more would.
const MAX_TOKENS: usize = 96;

pub struct Embedder(Bert);

impl Embedder {
    pub fn load(folder: &Path) -> Result<Self> {
        let load = || {
            let config = Config::read(folder)?;
            let shape = (config.hidden_size, config.num_hidden_layers);
            anyhow::ensure!(shape == (EMBEDDING_DIMENSIONS, LAYERS), "it holds another model");
            Bert::load(folder, &config, MAX_TOKENS).map(Self)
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

    /// Returns the mean of the text's token vectors, at unit length.
    pub fn embed(&self, text: &str) -> Result<Vec<f32>> {
        Ok(self.embed_all(&[text])?.remove(0))
    }

    pub fn embed_all(&self, texts: &[&str]) -> Result<Vec<Vec<f32>>> {
        let failed = |error| Error::internal(format!("The embedding model failed: {error}"));
        let mut vectors = self.0.pooled(texts, Pooling::Mean).map_err(failed)?;
        for vector in &mut vectors {
            let length = vector.iter().map(|value| value * value).sum::<f32>().sqrt();
            vector.iter_mut().for_each(|value| *value /= length);
        }
        Ok(vectors)
    }
}
