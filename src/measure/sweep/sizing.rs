//! Finds the vocabulary size that suits a model (Dagan, Synnaeve and Rozière 2024).

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// The normalized sequence length is relative to the first of these sizes that a sweep has.
pub const REFERENCE_SIZES: [usize; 2] = [32_768, 32_000];

/// The shape of the model for which a vocabulary size is chosen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelShape {
    pub dim: u32,
    pub layers: u32,
    pub heads: u32,
    /// The number of key-value heads. It defaults to `heads`.
    pub kv_heads: Option<u32>,
    /// The number of sequences held in memory at once. It defaults to 1.
    pub batch: Option<u32>,
    /// The length of a sequence, in tokens of the 32k vocabulary. It defaults to 2048.
    pub sequence_length: Option<u32>,
    /// Your measurement of how the time per token grows with each 1,000 more tokens in the
    /// vocabulary, as a fraction of its value at 32k. Without it, the growth is estimated from the
    /// model's shape.
    pub time_slope: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SizeCost {
    /// The size that was reached.
    pub vocab_size: usize,
    /// The token count at this size divided by the token count at 32k.
    pub nsl: f64,
    /// The number of values in the two embedding matrices and the KV cache.
    pub memory: f64,
    /// The time to generate a text, relative to the time at 32k.
    pub inference: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Sizing {
    pub memory_optimal: usize,
    pub inference_optimal: usize,
    pub curve: Vec<SizeCost>,
}

impl ModelShape {
    /// Fills in the defaults, and returns each integer setting with its name.
    pub fn resolve(&mut self) -> [(&'static str, u32); 6] {
        [
            ("dim", self.dim),
            ("layers", self.layers),
            ("heads", self.heads),
            ("kv_heads", *self.kv_heads.get_or_insert(self.heads)),
            ("batch", *self.batch.get_or_insert(1)),
            ("sequence_length", *self.sequence_length.get_or_insert(2048)),
        ]
    }

    /// Returns the cost of each vocabulary size. `tokens` pairs each size with the tokens that it
    /// needs for the same text. The costs are relative to the pair for 32k.
    pub fn sizing(
        &self,
        tokens: &[(usize, u64)],
        (reference, base): (usize, u64),
    ) -> Option<Sizing> {
        let [dim, layers, heads, kv_heads, batch, length] =
            self.clone().resolve().map(|(_, value)| f64::from(value));
        // A layer has attention's four matrices, and a feed-forward block four times as wide as the
        // model.
        let parameters = layers * dim * dim * (2.0 + 2.0 * kv_heads / heads + 8.0);
        let slope = self
            .time_slope
            .map_or(dim / (parameters + dim * reference as f64), |slope| slope / 1000.0);
        let cost = |&(vocab_size, tokens): &(usize, u64)| {
            let size = vocab_size as f64;
            let nsl = tokens as f64 / base.max(1) as f64;
            let memory =
                2.0 * dim * size + 2.0 * layers * batch * dim * (kv_heads / heads) * length * nsl;
            SizeCost {
                vocab_size,
                nsl,
                memory,
                inference: nsl * (1.0 + slope * (size - reference as f64)),
            }
        };
        let curve: Vec<_> = tokens.iter().map(cost).collect();
        let least = |cost: fn(&SizeCost) -> f64| {
            Some(curve.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)))?.vocab_size)
        };
        Some(Sizing {
            memory_optimal: least(|size| size.memory)?,
            inference_optimal: least(|size| size.inference)?,
            curve,
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_papers_code_nsl_gives_larger_optima_for_larger_batches_and_models() {
        let tokens = [(32_000, 805), (64_000, 764), (128_000, 736), (256_000, 714)];
        let sizing = |shape| {
            serde_json::from_value::<ModelShape>(shape).unwrap().sizing(&tokens, tokens[0]).unwrap()
        };
        let large = sizing(
            json!({"dim": 4096, "layers": 32, "heads": 32, "batch": 64, "sequence_length": 1000}),
        );
        assert_eq!(
            large.curve[0].memory,
            2.0 * 4096.0 * 32_000.0 + 2.0 * 32.0 * 64.0 * 4096.0 * 1000.0
        );
        assert_eq!((large.memory_optimal, large.inference_optimal), (128_000, 64_000));
        let small = sizing(json!({"dim": 768, "layers": 12, "heads": 12}));
        assert_eq!((small.memory_optimal, small.inference_optimal), (32_000, 32_000));
        assert_eq!(
            sizing(json!({"dim": 768, "layers": 12, "heads": 12, "time_slope": 0}))
                .inference_optimal,
            256_000
        );
    }
}
