//! A static model: a text's vector is the mean of a fixed vector for each of its tokens.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::models::bert::map_weights;
use crate::models::truncation::TruncatingTokenizer;
use crate::models::weights::Weights;

const DEFAULT_MAX_TOKENS: u64 = 512;
const MAX_TOKENS: u64 = 1 << 14;

pub struct StaticModel {
    tokenizer: TruncatingTokenizer,
    unknown_id: Option<u32>,
    dimensions: usize,
    rows: Vec<f32>,
    /// A model whose vocabulary was quantized has a row and a weight for each token.
    mapping: Option<Vec<f32>>,
    weights: Option<Vec<f32>>,
}

impl StaticModel {
    /// Returns `None` if the weights are not those of a static model.
    pub fn load(folder: &Path, config: &Value) -> Result<Option<Self>> {
        let file = map_weights(folder)?;
        let Ok(tensors) = Weights::new(&file) else { return Ok(None) };
        // sentence-transformers saves such a model under the second name.
        let mut names = ["embeddings", "embedding.weight"].into_iter();
        let Some((name, shape)) = names.find_map(|name| Some((name, tensors.shape(name)?))) else {
            return Ok(None);
        };
        ensure!(shape.len() == 2 && !shape.contains(&0), "`{name}` is not a matrix");
        let optional = |name| tensors.shape(name).map(|shape| tensors.values(name, &shape));
        let max_tokens = config["max_length"].as_u64().unwrap_or(DEFAULT_MAX_TOKENS);
        let tokenizer =
            TruncatingTokenizer::load(folder, max_tokens.clamp(1, MAX_TOKENS) as usize)?;
        Ok(Some(Self {
            unknown_id: tokenizer.unknown_id(),
            tokenizer,
            dimensions: shape[1],
            rows: tensors.values(name, &shape)?,
            mapping: optional("mapping").transpose()?,
            weights: optional("weights").transpose()?,
        }))
    }

    pub fn sum(&self, text: &str) -> Result<Vec<f32>> {
        let mut sum = vec![0.0; self.dimensions];
        for id in self.tokenizer.encode(text, false)? {
            if Some(id) != self.unknown_id {
                let (row, weight) = self.row(id as usize).context("a token has no embedding")?;
                sum.iter_mut().zip(row).for_each(|(sum, value)| *sum += weight * value);
            }
        }
        Ok(sum)
    }

    fn row(&self, id: usize) -> Option<(&[f32], f32)> {
        let row = self.mapping.as_ref().map_or(Some(id), |rows| Some(*rows.get(id)? as usize))?;
        let weight = self.weights.as_ref().map_or(Some(&1.0), |weights| weights.get(id))?;
        Some((self.rows.chunks_exact(self.dimensions).nth(row)?, *weight))
    }
}
