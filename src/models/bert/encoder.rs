//! The forward pass, from token ids to the last layer's states.

use std::ops::Range;

use anyhow::{Result, ensure};
use itertools::Itertools;
use ndarray::{Axis, s};
use rayon::prelude::*;

use super::layers::{Layer, LayerNorm, Matrix};
use super::{Config, Pooling};
use crate::models::weights::Weights;

/// Sequences are run together until they have this many tokens. More would not stay in the cache.
const BATCH_TOKENS: usize = 512;

pub struct Encoder {
    pub tokens: Matrix,
    pub positions: Matrix,
    pub first_position: usize,
    pub token_types: Matrix,
    pub norm: LayerNorm,
    pub layers: Vec<Layer>,
}

impl Encoder {
    pub fn load(config: &Config, weights: &Weights) -> Result<Self> {
        let Config { hidden_size: hidden, intermediate_size: intermediate, .. } = *config;
        let table =
            |name: &str, rows| weights.matrix(&format!("embeddings.{name}.weight"), rows, hidden);
        let norm = |name: &str| weights.layer_norm(name, hidden, config.layer_norm_eps);
        let layer = |index| {
            let name = |part: &str| format!("encoder.layer.{index}.{part}");
            anyhow::Ok(Layer {
                heads: config.num_attention_heads,
                query: weights.linear(&name("attention.self.query"), hidden, hidden)?,
                key: weights.linear(&name("attention.self.key"), hidden, hidden)?,
                value: weights.linear(&name("attention.self.value"), hidden, hidden)?,
                attention_output: weights.linear(
                    &name("attention.output.dense"),
                    hidden,
                    hidden,
                )?,
                attention_norm: norm(&name("attention.output.LayerNorm"))?,
                intermediate: weights.linear(&name("intermediate.dense"), hidden, intermediate)?,
                output: weights.linear(&name("output.dense"), intermediate, hidden)?,
                output_norm: norm(&name("output.LayerNorm"))?,
            })
        };
        Ok(Self {
            tokens: table("word_embeddings", config.vocab_size)?,
            positions: table("position_embeddings", config.max_position_embeddings)?,
            first_position: config.first_position(),
            token_types: table("token_type_embeddings", config.type_vocab_size)?,
            norm: norm("embeddings.LayerNorm")?,
            layers: (0..config.num_hidden_layers).map(layer).try_collect()?,
        })
    }

    pub fn pooled(&self, sequences: &[Vec<u32>], pooling: Pooling) -> Result<Vec<Vec<f32>>> {
        let mut tokens = 0;
        let batches = sequences.chunk_by(|last, next| {
            tokens += last.len();
            let fits = tokens + next.len() <= BATCH_TOKENS;
            tokens *= usize::from(fits);
            fits
        });
        let run = |batch: &[Vec<u32>]| {
            let (states, rows) = self.forward(batch, pooling == Pooling::FirstToken)?;
            let mean =
                |rows| states.slice(s![rows, ..]).mean_axis(Axis(0)).map(|mean| mean.to_vec());
            Ok(rows.into_iter().filter_map(mean).collect_vec())
        };
        let batches = batches.collect_vec().into_par_iter().with_max_len(1);
        Ok(batches.map(run).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Returns the last layer's states, and the rows that each sequence has among them. With
    /// `only_first`, that layer is computed for each sequence's first token alone.
    fn forward(
        &self,
        sequences: &[Vec<u32>],
        only_first: bool,
    ) -> Result<(Matrix, Vec<Range<usize>>)> {
        let ids = sequences.iter().flatten().map(|id| *id as usize).collect_vec();
        ensure!(ids.iter().all(|id| *id < self.tokens.nrows()), "a token has no embedding");
        let positions =
            sequences.iter().flat_map(|ids| (self.first_position..).take(ids.len())).collect_vec();
        ensure!(
            positions.iter().all(|at| *at < self.positions.nrows()),
            "it has too few positions"
        );
        let rows = sequences.iter().scan(0, |end, ids| {
            *end += ids.len();
            Some(*end - ids.len()..*end)
        });
        let mut rows = rows.collect_vec();

        let embedded = self.tokens.select(Axis(0), &ids)
            + self.token_types.row(0)
            + self.positions.select(Axis(0), &positions);
        let mut states = self.norm.apply(embedded);
        for (index, layer) in self.layers.iter().enumerate() {
            states = layer.apply(states, &rows, only_first && index + 1 == self.layers.len());
        }
        if only_first {
            rows = (0..rows.len()).map(|row| row..row + 1).collect();
        }
        Ok((states, rows))
    }
}
