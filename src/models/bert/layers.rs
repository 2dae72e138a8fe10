//! The layers of an encoder. The tokens of several sequences lie end to end, without padding.

use std::ops::Range;

use ndarray::linalg::general_mat_mul;
use ndarray::{Array2, Axis, s};

use super::kernels::Kernel;

/// Has a row for each token, or for each output of a layer.
pub type Matrix = Array2<f32>;

pub fn values(matrix: &mut Matrix) -> &mut [f32] {
    matrix.as_slice_mut().expect("matrices are row-major")
}

pub struct Linear {
    pub weight: Matrix,
    pub bias: Vec<f32>,
}

impl Linear {
    pub fn apply(&self, input: &Matrix) -> Matrix {
        let shape = (input.nrows(), self.bias.len());
        let mut output = Matrix::from_shape_vec(shape, self.bias.repeat(input.nrows()))
            .expect("there is one bias for each row");
        general_mat_mul(1.0, input, &self.weight.t(), 1.0, &mut output);
        output
    }
}

pub struct LayerNorm {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
    pub epsilon: f32,
}

impl LayerNorm {
    pub fn apply(&self, mut states: Matrix) -> Matrix {
        let Self { weight, bias, epsilon } = self;
        Kernel::LayerNorm { weight, bias, epsilon: *epsilon }.apply(values(&mut states));
        states
    }
}

pub struct Layer {
    pub heads: usize,
    pub query: Linear,
    pub key: Linear,
    pub value: Linear,
    pub attention_output: Linear,
    pub attention_norm: LayerNorm,
    pub intermediate: Linear,
    pub output: Linear,
    pub output_norm: LayerNorm,
}

impl Layer {
    /// `sequences` gives each sequence's rows in `states`. With `only_first`, the result has one
    /// row for each sequence: that of its first token.
    pub fn apply(&self, states: Matrix, sequences: &[Range<usize>], only_first: bool) -> Matrix {
        let keys = self.key.apply(&states);
        let token_values = self.value.apply(&states);
        let firsts: Vec<_> = sequences.iter().map(|rows| rows.start).collect();
        let states = if only_first { states.select(Axis(0), &firsts) } else { states };
        let queries = self.query.apply(&states);

        let head_size = states.ncols() / self.heads;
        let scale = (head_size as f32).sqrt().recip();
        let mut mixed = Matrix::zeros(states.dim());
        for (index, rows) in sequences.iter().enumerate() {
            let asking = if only_first { index..index + 1 } else { rows.clone() };
            let mut scores = Matrix::zeros((asking.len(), rows.len()));
            for start in (0..states.ncols()).step_by(head_size) {
                let own = s![asking.clone(), start..start + head_size];
                let all = s![rows.clone(), start..start + head_size];
                general_mat_mul(scale, &queries.slice(own), &keys.slice(all).t(), 0.0, &mut scores);
                Kernel::Softmax(rows.len()).apply(values(&mut scores));
                general_mat_mul(
                    1.0,
                    &scores,
                    &token_values.slice(all),
                    0.0,
                    &mut mixed.slice_mut(own),
                );
            }
        }

        let states = self.attention_norm.apply(self.attention_output.apply(&mixed) + states);
        let mut expanded = self.intermediate.apply(&states);
        Kernel::Gelu.apply(values(&mut expanded));
        self.output_norm.apply(self.output.apply(&expanded) + states)
    }
}
