//! What a series of points shows: how much data is enough, and which vocabulary size is best.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::overlap::saturation;
use super::point::SweepPoint;
use super::sizing::{ModelShape, REFERENCE_SIZES, Sizing};
use crate::tokenizer::{Algorithm, PreTokenizer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Saturation {
    pub algorithm: Algorithm,
    pub pre_tokenizer: PreTokenizer,
    /// The size that was asked for.
    pub vocab_size: usize,
    pub status: SaturationStatus,
    /// The smallest `training_bytes` from which bytes per token stays within `tolerance` of the
    /// largest's.
    pub data_bytes: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub enum SaturationStatus {
    #[serde(rename = "reached")]
    Reached,
    /// Only the largest size is within the tolerance, so more data may still help.
    #[serde(rename = "not reached")]
    NotReached,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Recommendation {
    pub algorithm: Algorithm,
    pub pre_tokenizer: PreTokenizer,
    #[serde(flatten)]
    pub sizing: Sizing,
}

impl Saturation {
    /// The points of `series` differ only in their data size, which rises.
    pub fn of(series: &[SweepPoint], tolerance: f64) -> Self {
        // Sizes that the text could not fill gave the same sample, and that shows nothing.
        let series =
            series.iter().dedup_by(|a, b| a.training_bytes == b.training_bytes).collect_vec();
        let compression =
            |point: &&SweepPoint| point.figures.metrics.bytes_per_token.unwrap_or(0.0);
        let reached = saturation(&series.iter().map(compression).collect_vec(), tolerance);
        Self {
            algorithm: series[0].algorithm,
            pre_tokenizer: series[0].pre_tokenizer.clone(),
            vocab_size: series[0].vocab_size,
            status: reached.map_or(SaturationStatus::NotReached, |_| SaturationStatus::Reached),
            data_bytes: reached.map(|index| series[index].training_bytes),
        }
    }
}

impl Recommendation {
    /// The points of `curve` differ only in their vocabulary size, which rises.
    pub fn of(
        curve: &[&SweepPoint],
        model: &ModelShape,
        warnings: &mut Vec<String>,
    ) -> Option<Self> {
        let size_and_tokens =
            |point: &&SweepPoint| (point.figures.trained_vocab_size, point.figures.metrics.tokens);
        let asked_for = |size: &usize| curve.iter().find(|point| point.vocab_size == *size);
        let reference = size_and_tokens(REFERENCE_SIZES.iter().find_map(asked_for)?);
        let tokens = curve.iter().map(size_and_tokens).dedup_by(|a, b| a.0 == b.0).collect_vec();
        let sizing = model.sizing(&tokens, reference)?;
        let largest = curve[curve.len() - 1];
        let optima = [("memory", sizing.memory_optimal), ("inference", sizing.inference_optimal)];
        for (goal, size) in optima {
            let is_last = size == largest.figures.trained_vocab_size;
            let place = match () {
                () if is_last && size < largest.vocab_size => "the most that the text could give",
                () if is_last || size == tokens[0].0 => "at an end of `vocab_sizes`",
                () => continue,
            };
            warnings.push(format!(
                "The {goal}-optimal size, {size}, is {place}, so the best may lie beyond it."
            ));
        }
        let SweepPoint { algorithm, pre_tokenizer, .. } = curve[0];
        Some(Self { algorithm: *algorithm, pre_tokenizer: pre_tokenizer.clone(), sizing })
    }
}
