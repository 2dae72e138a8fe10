//! The forward pass in candle, whose CUDA back end runs it on a GPU.

use candle_core::{D, Device, Result, Tensor};
use itertools::Itertools;

use super::Pooling;
use super::encoder::Encoder;
use super::layers::{Layer, LayerNorm, Linear, Matrix};

/// Sequences are padded and run together until they have this many tokens.
const BATCH_TOKENS: usize = 16 << 10;
/// Added to the score of attending to padding.
const MASKED: f32 = -1e9;

/// A layer's weight and bias on the device.
struct Affine(Tensor, Tensor);

struct DeviceLayer {
    /// Holds the query, key and value, the attention's output, and the two feed-forward layers.
    linears: [Affine; 6],
    norms: [Affine; 2],
}

pub struct CandleEncoder {
    device: Device,
    tokens: Tensor,
    /// Holds the embedding of each position of a text, with that of its token type added.
    positions: Tensor,
    norm: Affine,
    layers: Vec<DeviceLayer>,
    heads: usize,
    epsilon: f64,
}

impl Affine {
    fn linear(&self, input: &Tensor) -> Result<Tensor> {
        input.matmul(&self.0.t()?)?.broadcast_add(&self.1)
    }

    fn layer_norm(&self, input: &Tensor, epsilon: f64) -> Result<Tensor> {
        let centred = input.broadcast_sub(&input.mean_keepdim(D::Minus1)?)?;
        let deviation = (centred.sqr()?.mean_keepdim(D::Minus1)? + epsilon)?.sqrt()?;
        centred.broadcast_div(&deviation)?.broadcast_mul(&self.0)?.broadcast_add(&self.1)
    }
}

impl CandleEncoder {
    pub fn new(encoder: &Encoder, device: Device) -> Result<Self> {
        let matrix =
            |it: &Matrix| Tensor::from_iter(it.iter().copied(), &device)?.reshape(it.dim());
        let vector = |values: &[f32]| Tensor::new(values, &device);
        let linear = |it: &Linear| Result::Ok(Affine(matrix(&it.weight)?, vector(&it.bias)?));
        let norm = |it: &LayerNorm| Result::Ok(Affine(vector(&it.weight)?, vector(&it.bias)?));
        let layer = |it: &Layer| {
            let attention = [&it.query, &it.key, &it.value, &it.attention_output];
            let [query, key, value, mixed] = attention.map(linear);
            let [expanded, output] = [&it.intermediate, &it.output].map(linear);
            Result::Ok(DeviceLayer {
                linears: [query?, key?, value?, mixed?, expanded?, output?],
                norms: [norm(&it.attention_norm)?, norm(&it.output_norm)?],
            })
        };
        let positions = encoder.positions.slice(ndarray::s![encoder.first_position.., ..]);
        Ok(Self {
            tokens: matrix(&encoder.tokens)?,
            positions: matrix(&(&positions + &encoder.token_types.row(0)))?,
            norm: norm(&encoder.norm)?,
            layers: encoder.layers.iter().map(layer).try_collect()?,
            heads: encoder.layers[0].heads,
            epsilon: encoder.norm.epsilon.into(),
            device: device.clone(),
        })
    }

    pub fn pooled(&self, sequences: &[Vec<u32>], pooling: Pooling) -> Result<Vec<Vec<f32>>> {
        // Sequences of like length need little padding.
        let order = (0..sequences.len()).sorted_by_key(|index| sequences[*index].len());
        let longest = sequences.iter().map(Vec::len).max().unwrap_or(1);
        let mut vectors = vec![Vec::new(); sequences.len()];
        for indices in order.collect_vec().chunks(BATCH_TOKENS.div_ceil(longest)) {
            let batch = indices.iter().map(|index| &sequences[*index][..]).collect_vec();
            for (index, vector) in indices.iter().zip(self.run(&batch, pooling)?.to_vec2()?) {
                vectors[*index] = vector;
            }
        }
        Ok(vectors)
    }

    fn run(&self, batch: &[&[u32]], pooling: Pooling) -> Result<Tensor> {
        let count = batch.len();
        let length = batch.iter().map(|ids| ids.len()).max().unwrap_or(0);
        let ids = batch.iter().flat_map(|ids| ids.iter().copied().pad_using(length, |_| 0));
        let is_token = batch.iter().flat_map(|ids| (0..length).map(|at| f32::from(at < ids.len())));
        let is_token = Tensor::from_iter(is_token, &self.device)?.reshape((count, 1, length))?;
        let mask = is_token.affine(-f64::from(MASKED), MASKED.into())?.unsqueeze(1)?;

        let tokens = self.tokens.index_select(&Tensor::from_iter(ids, &self.device)?, 0)?;
        let embedded = (tokens + self.positions.narrow(0, 0, length)?.repeat((count, 1))?)?;
        let mut states = self.norm.layer_norm(&embedded, self.epsilon)?;
        for DeviceLayer { linears, norms } in &self.layers {
            let [query, key, value, attention_output, intermediate, output] = linears;
            let by_head = |layer: &Affine| {
                let split = layer.linear(&states)?.reshape((count, length, self.heads, ()))?;
                split.transpose(1, 2)?.contiguous()
            };
            let queries = by_head(query)?;
            let scale = (queries.dim(D::Minus1)? as f64).sqrt();
            let scores = (queries.matmul(&by_head(key)?.t()?)? / scale)?.broadcast_add(&mask)?;
            let powers = scores.broadcast_sub(&scores.max_keepdim(D::Minus1)?)?.exp()?;
            let mixed =
                powers.matmul(&by_head(value)?)?.broadcast_div(&powers.sum_keepdim(D::Minus1)?)?;
            let mixed = mixed.transpose(1, 2)?.reshape(states.shape())?;
            states =
                norms[0].layer_norm(&(attention_output.linear(&mixed)? + states)?, self.epsilon)?;
            let expanded = intermediate.linear(&states)?.gelu_erf()?;
            states = norms[1].layer_norm(&(output.linear(&expanded)? + states)?, self.epsilon)?;
        }
        let states = states.reshape((count, length, ()))?;
        match pooling {
            Pooling::FirstToken => states.narrow(1, 0, 1)?,
            Pooling::Mean => is_token.matmul(&states)?.broadcast_div(&is_token.sum_keepdim(2)?)?,
        }
        .squeeze(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_encoder() -> Encoder {
        let rng = std::cell::RefCell::new(fastrand::Rng::with_seed(0));
        let matrix = |shape| Matrix::from_shape_simple_fn(shape, || rng.borrow_mut().f32() - 0.5);
        let vector = |size| matrix((1, size)).into_iter().collect_vec();
        let linear = |rows, columns| Linear { weight: matrix((rows, columns)), bias: vector(rows) };
        let norm = || LayerNorm { weight: vector(8), bias: vector(8), epsilon: 1e-5 };
        let layer = |_| Layer {
            heads: 2,
            query: linear(8, 8),
            key: linear(8, 8),
            value: linear(8, 8),
            attention_output: linear(8, 8),
            attention_norm: norm(),
            intermediate: linear(12, 8),
            output: linear(8, 12),
            output_norm: norm(),
        };
        Encoder {
            tokens: matrix((10, 8)),
            positions: matrix((9, 8)),
            first_position: 2,
            token_types: matrix((2, 8)),
            norm: norm(),
            layers: (0..2).map(layer).collect(),
        }
    }

    /// With the feature `cuda`, this runs on the GPU.
    #[test]
    fn candle_gives_the_vectors_of_our_own_forward_pass() {
        let encoder = random_encoder();
        let on_candle =
            CandleEncoder::new(&encoder, Device::cuda_if_available(0).unwrap()).unwrap();
        let sequences = [vec![1, 5, 9, 3, 3, 0, 2], vec![4], vec![7, 8, 2]];
        for pooling in [Pooling::FirstToken, Pooling::Mean] {
            let ours = encoder.pooled(&sequences, pooling).unwrap().concat();
            let theirs = on_candle.pooled(&sequences, pooling).unwrap().concat();
            assert!(ours.iter().zip_eq(theirs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-5));
        }
    }
}
