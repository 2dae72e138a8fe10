//! BERT, RoBERTa and XLM-R.
//!
//! On the processor they need only matrix products, so the default build has no tensor framework,
//! which would take longer to compile than all the rest of the cleaning code.

mod classifier;
mod encoder;
mod kernels;
pub mod layers;
#[cfg(feature = "candle")]
mod on_candle;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
pub use classifier::BertClassifier;
use encoder::Encoder;
use rayon::prelude::*;
use serde::Deserialize;

use super::Device;
use super::truncation::TruncatingTokenizer;
use super::weights::Weights;

pub const CONFIG_FILE: &str = "config.json";
pub const TOKENIZER_FILE: &str = "tokenizer.json";
pub const WEIGHTS_FILE: &str = "model.safetensors";

/// Holds the fields of `config.json` that shape the model.
#[derive(Deserialize)]
pub struct Config {
    model_type: String,
    #[serde(default)]
    pub architectures: Vec<String>,
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    vocab_size: usize,
    type_vocab_size: usize,
    max_position_embeddings: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    layer_norm_eps: f32,
    hidden_act: String,
    position_embedding_type: Option<String>,
    pad_token_id: Option<usize>,
    id2label: Option<BTreeMap<usize, String>>,
    problem_type: Option<String>,
}

impl Config {
    pub fn read(folder: &Path) -> Result<Self> {
        let json = std::fs::read(folder.join(CONFIG_FILE)).context("it has no config.json")?;
        let fields: serde_json::Value = serde_json::from_slice(&json).context(CONFIG_FILE)?;
        let kind = fields["model_type"].as_str().unwrap_or("");
        ensure!(
            ["bert", "roberta", "xlm-roberta"].contains(&kind),
            "its `model_type` is `{kind}`, and only BERT, RoBERTa and XLM-R run here. An \
             `external` step can run any other"
        );
        let config: Self = serde_json::from_value(fields).context(CONFIG_FILE)?;
        ensure!(config.hidden_act == "gelu", "its `hidden_act` is not `gelu`");
        let positions = config.position_embedding_type.as_deref();
        ensure!(positions.is_none_or(|kind| kind == "absolute"), "its positions are not absolute");
        ensure!(
            config.hidden_size > 0 && config.hidden_size.is_multiple_of(config.num_attention_heads),
            "its attention heads do not divide its width"
        );
        ensure!(
            config.num_hidden_layers.min(config.type_vocab_size) > 0 && config.max_tokens() > 2,
            "it has no layers, or no room for text"
        );
        Ok(config)
    }

    /// RoBERTa counts positions from after its padding token.
    fn first_position(&self) -> usize {
        if self.model_type == "bert" { 0 } else { self.pad_token_id.unwrap_or(1).saturating_add(1) }
    }

    pub fn max_tokens(&self) -> usize {
        self.max_position_embeddings.saturating_sub(self.first_position())
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pooling {
    FirstToken,
    Mean,
}

/// An encoder with its tokenizer.
pub struct Bert {
    encoder: Encoder,
    #[cfg(feature = "candle")]
    on_gpu: Option<on_candle::CandleEncoder>,
    tokenizer: TruncatingTokenizer,
}

impl Bert {
    #[cfg_attr(not(feature = "candle"), expect(unused_variables))]
    pub fn load(folder: &Path, config: &Config, max_tokens: usize, device: Device) -> Result<Self> {
        let tokenizer = TruncatingTokenizer::load(folder, max_tokens)?;
        let encoder = Encoder::load(config, &Weights::new(&map_weights(folder)?)?)?;
        Ok(Self {
            #[cfg(feature = "candle")]
            on_gpu: (device.runs_bert_on_gpu())
                .then(|| on_candle::CandleEncoder::new(&encoder, candle_core::Device::new_cuda(0)?))
                .transpose()?,
            encoder,
            tokenizer,
        })
    }

    /// Returns a vector for each text. On the processor it does not depend on the other texts, or
    /// on the threads.
    pub fn pooled(&self, texts: &[&str], pooling: Pooling) -> Result<Vec<Vec<f32>>> {
        let encode = |text: &&str| self.tokenizer.encode(text, true);
        let sequences: Vec<_> = texts.par_iter().map(encode).collect::<Result<_>>()?;
        ensure!(!sequences.iter().any(Vec::is_empty), "its tokenizer adds no special tokens");
        #[cfg(feature = "candle")]
        if let Some(on_gpu) = &self.on_gpu {
            return Ok(on_gpu.pooled(&sequences, pooling)?);
        }
        self.encoder.pooled(&sequences, pooling)
    }
}

pub fn map_weights(folder: &Path) -> Result<memmap2::Mmap> {
    super::map(&folder.join(WEIGHTS_FILE))
        .context("it has no model.safetensors. `save_pretrained` writes one")
}
