//! all-MiniLM-L6-v2, as `gibberish` uses it. `semantic_dedup` has the same model by default.

use std::fmt::Display;
use std::path::Path;

use super::normalize;
use crate::error::{Code, Error, Result};
use crate::models::Device;
use crate::models::bert::{Bert, Config, Pooling};

pub const MODEL_REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const MODEL_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
pub const EMBEDDING_DIMENSIONS: usize = 384;
const LAYERS: usize = 6;

/// Gibberish breaks into many tokens, and this many show it as well as more would.
const MAX_TOKENS: usize = 96;

pub struct Embedder(Bert);

impl Embedder {
    pub fn load(folder: &Path, device: Device) -> Result<Self> {
        Self::load_bert(folder, MAX_TOKENS, device).map(Self)
    }

    pub(super) fn load_bert(folder: &Path, max_tokens: usize, device: Device) -> Result<Bert> {
        let load = || {
            let config = Config::read(folder)?;
            let shape = (config.hidden_size, config.num_hidden_layers);
            anyhow::ensure!(shape == (EMBEDDING_DIMENSIONS, LAYERS), "it holds another model");
            Bert::load(folder, &config, max_tokens, device)
        };
        load().map_err(|error| {
            Self::unavailable(format!("The folder {} cannot be used ({error}).", folder.display()))
        })
    }

    /// Makes the error for a model that cannot be loaded, which also says how to supply it.
    pub fn unavailable(cause: impl Display) -> Error {
        Code::ModelUnavailable.error(format!(
            "The job needs {MODEL_REPOSITORY}. {cause} Put its {} in a folder and start the server \
             with `--embedding-model DIR`. Or use `gibberish` with the `ngram` method, and \
             `semantic_dedup` with a `model`.",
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
        vectors.iter_mut().for_each(|vector| normalize(vector));
        Ok(vectors)
    }
}
