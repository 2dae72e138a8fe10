//! The steps of a layer other than matrix products, written so that the compiler vectorizes them.
//!
//! With the usual scalar `exp` and `erf`, they would take longer than the products do.

use pulp::{Arch, Simd, WithSimd};

/// Sums are kept in this many lanes, whatever the processor's vectors hold.
const LANES: usize = 16;

pub enum Kernel<'a> {
    Gelu,
    /// Applies to each row of this width.
    Softmax(usize),
    /// Applies to each row as wide as the weight.
    LayerNorm {
        weight: &'a [f32],
        bias: &'a [f32],
        epsilon: f32,
    },
}

impl Kernel<'_> {
    pub fn apply(self, values: &mut [f32]) {
        Arch::new().dispatch(Work(self, values));
    }
}

struct Work<'a>(Kernel<'a>, &'a mut [f32]);

impl WithSimd for Work<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, _: S) {
        let Self(kernel, values) = self;
        match kernel {
            Kernel::Gelu => {
                for value in values {
                    *value = gelu(*value);
                }
            }
            Kernel::Softmax(width) => {
                for row in values.chunks_mut(width) {
                    softmax(row);
                }
            }
            Kernel::LayerNorm { weight, bias, epsilon } => {
                for row in values.chunks_mut(weight.len()) {
                    let width = row.len() as f32;
                    let mean = reduce(row, 0.0, |sum, value| sum + value, |a, b| a + b) / width;
                    let squares = |sum, value: f32| sum + (value - mean) * (value - mean);
                    let scale =
                        (reduce(row, 0.0, squares, |a, b| a + b) / width + epsilon).sqrt().recip();
                    for ((value, weight), bias) in row.iter_mut().zip(weight).zip(bias) {
                        *value = (*value - mean) * scale * weight + bias;
                    }
                }
            }
        }
    }
}

#[inline(always)]
fn reduce(
    values: &[f32],
    start: f32,
    take: impl Fn(f32, f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (chunks, rest) = values.as_chunks::<LANES>();
    let mut lanes = [start; LANES];
    for chunk in chunks {
        for lane in 0..LANES {
            lanes[lane] = take(lanes[lane], chunk[lane]);
        }
    }
    lanes.into_iter().fold(rest.iter().copied().fold(start, take), join)
}

#[inline(always)]
fn softmax(scores: &mut [f32]) {
    // Subtracting the maximum keeps the exponentials finite.
    let larger = |a: f32, b: f32| if a > b { a } else { b };
    let max = reduce(scores, f32::MIN, larger, larger);
    for score in scores.iter_mut() {
        *score = exp(*score - max);
    }
    let scale = reduce(scores, 0.0, |a, b| a + b, |a, b| a + b).recip();
    for score in scores {
        *score *= scale;
    }
}

/// Returns e to a power that is not positive, as a power of two times a short Taylor series.
#[inline(always)]
fn exp(power: f32) -> f32 {
    // Adding this leaves a float's nearest integer in its lowest bits.
    const ROUNDER: f32 = 12_582_912.0;
    // The floor keeps the results, and their products with other values, from being subnormal.
    let power = if power < -60.0 { -60.0 } else { power };
    let shifted = power * std::f32::consts::LOG2_E + ROUNDER;
    let x = power - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let high = 1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0));
    let series = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * high)));
    f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23))
}

/// The error function is formula 7.1.26 of Abramowitz and Stegun, which is within 1.5e-7.
#[inline(always)]
fn gelu(value: f32) -> f32 {
    let x = value.abs() * std::f32::consts::FRAC_1_SQRT_2;
    let t = 1.0 / (1.0 + 0.327_591_1 * x);
    let high = 1.421_413_7 + t * (-1.453_152_1 + t * 1.061_405_4);
    let complement = t * (0.254_829_6 + t * (-0.284_496_72 + t * high)) * exp(-x * x);
    0.5 * (value + value.abs() * (1.0 - complement))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_approximations_are_as_good_as_single_precision_needs() {
        for step in -20_000..20_000 {
            let x = step as f32 / 1000.0;
            let exact = 0.5 * f64::from(x) * (1.0 + libm::erf(f64::from(x) / 2_f64.sqrt()));
            assert!((f64::from(gelu(x)) - exact).abs() < 2e-6, "{x}");
            assert!((exp(-x.abs()) / (-x.abs()).exp() - 1.0).abs() < 3e-6, "{x}");
        }
    }
}
