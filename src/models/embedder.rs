//! The sentence transformer, on candle.

use std::path::Path;

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use tokenizers::{Tokenizer, TruncationParams};

use crate::error::{Code, Error, Result};

pub const MODEL_REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";
pub const MODEL_FILES: [&str; 3] = ["config.json", "tokenizer.json", "model.safetensors"];
pub const EMBEDDING_DIMENSIONS: usize = 384;

/// Gibberish breaks into many tokens, and this many tell it as well as more would.
const MAX_TOKENS: usize = 96;

pub struct Embedder {
    model: BertModel,
    tokenizer: Tokenizer,
}

impl Embedder {
    pub fn load(folder: &Path) -> Result<Self> {
        let load = || -> tokenizers::Result<Self> {
            let [config, tokenizer, weights] = MODEL_FILES.map(|file| {
                std::fs::read(folder.join(file)).map_err(|error| format!("{file}: {error}"))
            });
            let config: candle_transformers::models::bert::Config =
                serde_json::from_slice(&config?)?;
            if (config.hidden_size, config.num_hidden_layers) != (EMBEDDING_DIMENSIONS, 6) {
                return Err("it holds another model".into());
            }
            let mut tokenizer = Tokenizer::from_bytes(tokenizer?)?;
            tokenizer.with_padding(None).with_truncation(Some(TruncationParams {
                max_length: MAX_TOKENS,
                ..Default::default()
            }))?;
            Ok(Self {
                model: BertModel::load(
                    VarBuilder::from_buffered_safetensors(weights?, DType::F32, &Device::Cpu)?,
                    &config,
                )?,
                tokenizer,
            })
        };
        load().map_err(|error| {
            Self::unavailable(format!("The folder {} cannot be used ({error}).", folder.display()))
        })
    }

    /// The error for a model that cannot be had, with how to supply it.
    pub fn unavailable(cause: impl std::fmt::Display) -> Error {
        Code::ModelUnavailable.error(format!(
            "`gibberish` by `embedding` needs {MODEL_REPOSITORY}. {cause} Put its {} in a folder and start the server with \
             `--embedding-model DIR`, or use the `ngram` method.",
            MODEL_FILES.join(", ")
        ))
    }

    /// The mean of the window's token vectors, at unit length. Windows go one at a time, so that
    /// a result never depends on what shared its batch.
    pub fn embed(&self, window: &str) -> Result<Vec<f32>> {
        let embed = || -> tokenizers::Result<Vec<f32>> {
            let ids =
                Tensor::new(self.tokenizer.encode_fast(window, true)?.get_ids(), &Device::Cpu)?
                    .unsqueeze(0)?;
            let mean = self.model.forward(&ids, &ids.zeros_like()?, None)?.squeeze(0)?.mean(0)?;
            Ok(mean.broadcast_div(&mean.sqr()?.sum_all()?.sqrt()?)?.to_vec1()?)
        };
        embed().map_err(|error| Error::internal(format!("The embedding model failed: {error}")))
    }
}
