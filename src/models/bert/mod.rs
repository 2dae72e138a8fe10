//! BERT, RoBERTa and XLM-R, on the processor.
//!
//! A tensor framework would take longer to compile than all the rest of the cleaning code, and
//! these models need only matrix products.

mod classifier;
mod encoder;
mod kernels;
mod layers;
mod weights;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
pub use classifier::BertClassifier;
use encoder::Encoder;
use itertools::Itertools;
use ndarray::{Axis, s};
use rayon::prelude::*;
use serde::Deserialize;
use tokenizers::{Tokenizer, TruncationParams};
use weights::Weights;

pub const CONFIG_FILE: &str = "config.json";
pub const TOKENIZER_FILE: &str = "tokenizer.json";
pub const WEIGHTS_FILE: &str = "model.safetensors";

/// Sequences are run together until they have this many tokens. More would not stay in the cache.
const BATCH_TOKENS: usize = 512;
/// A long text is first cut to this many bytes for each token that the model takes.
const BYTES_PER_TOKEN: usize = 8;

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
            "its `model_type` is `{kind}`, and only BERT, RoBERTa and XLM-R run here. An `external` \
             step can run any other"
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
    tokenizer: Tokenizer,
    max_tokens: usize,
}

impl Bert {
    pub fn load(folder: &Path, config: &Config, max_tokens: usize) -> Result<Self> {
        let json = std::fs::read(folder.join(TOKENIZER_FILE)).context(
            "it has no tokenizer.json. `AutoTokenizer.from_pretrained(…).save_pretrained(…)` writes \
             one",
        )?;
        let truncation = TruncationParams { max_length: max_tokens, ..Default::default() };
        let unusable = |error| anyhow!("its tokenizer.json cannot be used ({error})");
        let mut tokenizer = Tokenizer::from_bytes(json).map_err(unusable)?;
        tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(unusable)?;
        let encoder = Encoder::load(config, &Weights::new(&map_weights(folder)?)?)?;
        Ok(Self { encoder, tokenizer, max_tokens })
    }

    /// Encodes no more of a long text than the model takes.
    fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        let mut bytes = BYTES_PER_TOKEN * self.max_tokens;
        loop {
            let start = &text[..text.floor_char_boundary(bytes)];
            let encoding = self.tokenizer.encode(start, true).map_err(|error| anyhow!(error))?;
            // The cut may change the last word's tokens, so those must lie well before it.
            let last_end = encoding.get_offsets().iter().map(|(_, end)| *end).max().unwrap_or(0);
            let is_full = encoding.len() == self.max_tokens && last_end + 512 <= start.len();
            if is_full || start.len() == text.len() {
                ensure!(!encoding.is_empty(), "its tokenizer adds no special tokens");
                return Ok(encoding.get_ids().into());
            }
            bytes *= 2;
        }
    }

    /// Returns a vector for each text. It does not depend on the other texts, or on the threads.
    pub fn pooled(&self, texts: &[&str], pooling: Pooling) -> Result<Vec<Vec<f32>>> {
        let sequences: Vec<_> =
            texts.par_iter().map(|text| self.tokenize(text)).collect::<Result<_>>()?;
        let mut tokens = 0;
        let batches = sequences.chunk_by(|last, next| {
            tokens += last.len();
            let fits = tokens + next.len() <= BATCH_TOKENS;
            tokens *= usize::from(fits);
            fits
        });
        let run = |batch: &[Vec<u32>]| {
            let (states, rows) = self.encoder.forward(batch, pooling == Pooling::FirstToken)?;
            let mean =
                |rows| states.slice(s![rows, ..]).mean_axis(Axis(0)).map(|mean| mean.to_vec());
            Ok(rows.into_iter().filter_map(mean).collect_vec())
        };
        let batches = batches.collect_vec().into_par_iter().with_max_len(1);
        Ok(batches.map(run).collect::<Result<Vec<_>>>()?.concat())
    }
}

fn map_weights(folder: &Path) -> Result<memmap2::Mmap> {
    super::map(&folder.join(WEIGHTS_FILE))
        .context("it has no model.safetensors. `save_pretrained` writes one")
}
