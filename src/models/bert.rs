//! The forward pass of a BERT encoder, on the CPU and for one sequence at a time.
//!
//! A tensor framework would take longer to compile than all the rest of the cleaning code, and
//! this model needs only matrix products.

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, Axis, s};
use rayon::prelude::*;
use safetensors::{Dtype, SafeTensors};
use serde::Deserialize;

/// Threads take a layer's outputs in blocks of a fixed size, so their number changes no result.
const OUTPUTS_PER_BLOCK: usize = 192;

/// Has a row for each token, or for each output of a layer.
type Matrix = Array2<f32>;

/// Holds the fields of `config.json` that shape the model.
#[derive(Deserialize)]
pub struct Config {
    pub hidden_size: usize,
    pub num_hidden_layers: usize,
    vocab_size: usize,
    type_vocab_size: usize,
    max_position_embeddings: usize,
    num_attention_heads: usize,
    intermediate_size: usize,
    layer_norm_eps: f32,
}

pub struct Bert {
    tokens: Matrix,
    positions: Matrix,
    token_types: Matrix,
    norm: LayerNorm,
    layers: Vec<Layer>,
}

impl Bert {
    pub fn load(config: &Config, safetensors: &[u8]) -> Result<Self> {
        ensure!(
            config.hidden_size.is_multiple_of(config.num_attention_heads),
            "its attention heads do not divide its width"
        );
        let weights = Weights { file: SafeTensors::deserialize(safetensors)?, config };
        let table = |name: &str, rows| {
            weights.matrix(&format!("embeddings.{name}.weight"), rows, config.hidden_size)
        };
        let layers = (0..config.num_hidden_layers).map(|index| weights.layer(index));
        Ok(Self {
            tokens: table("word_embeddings", config.vocab_size)?,
            positions: table("position_embeddings", config.max_position_embeddings)?,
            token_types: table("token_type_embeddings", config.type_vocab_size)?,
            norm: weights.layer_norm("embeddings.LayerNorm")?,
            layers: layers.collect::<Result<_>>()?,
        })
    }

    /// Returns the last layer's vector for each token.
    pub fn forward(&self, ids: &[u32]) -> Result<Matrix> {
        let ids: Vec<usize> = ids.iter().map(|&id| id as usize).collect();
        ensure!(ids.iter().all(|&id| id < self.tokens.nrows()), "a token has no embedding");
        ensure!(ids.len() <= self.positions.nrows(), "it has too few positions");
        let embedded = self.tokens.select(Axis(0), &ids)
            + self.token_types.row(0)
            + self.positions.slice(s![..ids.len(), ..]);
        Ok(self.layers.iter().fold(self.norm.apply(embedded), |states, layer| layer.apply(states)))
    }
}

struct Layer {
    heads: usize,
    query: Linear,
    key: Linear,
    value: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

impl Layer {
    fn apply(&self, states: Matrix) -> Matrix {
        let attended = self.attention_output.apply(&self.attend(&states));
        let states = self.attention_norm.apply(attended + states);
        let expanded = self.intermediate.apply(&states).mapv_into(gelu);
        self.output_norm.apply(self.output.apply(&expanded) + states)
    }

    fn attend(&self, states: &Matrix) -> Matrix {
        let [queries, keys, values] =
            [&self.query, &self.key, &self.value].map(|linear| linear.apply(states));
        let head_size = states.ncols() / self.heads;
        let scale = (head_size as f32).sqrt().recip();
        let mut scores = Matrix::zeros((states.nrows(), states.nrows()));
        let mut mixed = Matrix::zeros(states.dim());
        for start in (0..states.ncols()).step_by(head_size) {
            let head = s![.., start..start + head_size];
            general_mat_mul(scale, &queries.slice(head), &keys.slice(head).t(), 0.0, &mut scores);
            rows(&mut scores).for_each(softmax);
            general_mat_mul(1.0, &scores, &values.slice(head), 0.0, &mut mixed.slice_mut(head));
        }
        mixed
    }
}

struct Linear {
    weight: Matrix,
    bias: Vec<f32>,
}

impl Linear {
    fn apply(&self, input: &Matrix) -> Matrix {
        let shape = (input.nrows(), self.bias.len());
        let mut output = Matrix::from_shape_vec(shape, self.bias.repeat(input.nrows()))
            .expect("there is one bias for each row");
        let weights = self.weight.axis_chunks_iter(Axis(0), OUTPUTS_PER_BLOCK);
        let blocks: Vec<_> =
            output.axis_chunks_iter_mut(Axis(1), OUTPUTS_PER_BLOCK).zip(weights).collect();
        blocks.into_par_iter().for_each(|(mut block, weight)| {
            general_mat_mul(1.0, input, &weight.t(), 1.0, &mut block);
        });
        output
    }
}

struct LayerNorm {
    weight: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    fn apply(&self, mut states: Matrix) -> Matrix {
        for row in rows(&mut states) {
            let width = row.len() as f32;
            let mean = row.iter().sum::<f32>() / width;
            let variance = row.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / width;
            let scale = (variance + self.epsilon).sqrt().recip();
            for (index, value) in row.iter_mut().enumerate() {
                *value = (*value - mean) * scale * self.weight[index] + self.bias[index];
            }
        }
        states
    }
}

fn rows(matrix: &mut Matrix) -> impl Iterator<Item = &mut [f32]> {
    matrix.rows_mut().into_iter().map(|row| row.into_slice().expect("matrices are row-major"))
}

fn gelu(value: f32) -> f32 {
    0.5 * value * (1.0 + libm::erff(value * std::f32::consts::FRAC_1_SQRT_2))
}

fn softmax(scores: &mut [f32]) {
    // Subtracting the maximum keeps the exponentials finite.
    let max = scores.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let mut sum = 0.0;
    for score in scores.iter_mut() {
        *score = (*score - max).exp();
        sum += *score;
    }
    scores.iter_mut().for_each(|score| *score /= sum);
}

/// Reads tensors by the names that `transformers` gives them, and checks their shapes.
struct Weights<'a> {
    file: SafeTensors<'a>,
    config: &'a Config,
}

impl Weights<'_> {
    fn layer(&self, index: usize) -> Result<Layer> {
        let Config { hidden_size: hidden, intermediate_size: intermediate, .. } = *self.config;
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        Ok(Layer {
            heads: self.config.num_attention_heads,
            query: self.linear(&name("attention.self.query"), hidden, hidden)?,
            key: self.linear(&name("attention.self.key"), hidden, hidden)?,
            value: self.linear(&name("attention.self.value"), hidden, hidden)?,
            attention_output: self.linear(&name("attention.output.dense"), hidden, hidden)?,
            attention_norm: self.layer_norm(&name("attention.output.LayerNorm"))?,
            intermediate: self.linear(&name("intermediate.dense"), hidden, intermediate)?,
            output: self.linear(&name("output.dense"), intermediate, hidden)?,
            output_norm: self.layer_norm(&name("output.LayerNorm"))?,
        })
    }

    fn linear(&self, name: &str, inputs: usize, outputs: usize) -> Result<Linear> {
        Ok(Linear {
            weight: self.matrix(&format!("{name}.weight"), outputs, inputs)?,
            bias: self.values(&format!("{name}.bias"), &[outputs])?,
        })
    }

    fn layer_norm(&self, name: &str) -> Result<LayerNorm> {
        let shape = [self.config.hidden_size];
        Ok(LayerNorm {
            weight: self.values(&format!("{name}.weight"), &shape)?,
            bias: self.values(&format!("{name}.bias"), &shape)?,
            epsilon: self.config.layer_norm_eps,
        })
    }

    fn matrix(&self, name: &str, rows: usize, columns: usize) -> Result<Matrix> {
        Ok(Matrix::from_shape_vec((rows, columns), self.values(name, &[rows, columns])?)?)
    }

    fn values(&self, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
        let tensor = self.file.tensor(name).with_context(|| format!("it has no `{name}`"))?;
        ensure!(tensor.shape() == shape, "`{name}` does not have the shape {shape:?}");
        let halves = || tensor.data().as_chunks().0.iter().copied();
        Ok(match tensor.dtype() {
            Dtype::F32 => bytemuck::pod_collect_to_vec(tensor.data()),
            Dtype::F16 => halves().map(|bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
            Dtype::BF16 => halves().map(|bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
            other => bail!("`{name}` has the type {other}"),
        })
    }
}
