//! What a series of points shows: how much data is enough, and which vocabulary size is best.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::overlap::saturation;
use super::point::SweepPoint;
use super::sizing::{ModelShape, Sizing};
use crate::tokenizer::{Algorithm, PreTokenizer};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Saturation {
    pub algorithm: Algorithm,
    pub pre_tokenizer: PreTokenizer,
    pub vocab_size: usize,
    pub status: SaturationStatus,
    /// The smallest size from which bytes per token stays within `tolerance` of the largest's.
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
        let compression = |point: &SweepPoint| point.figures.metrics.bytes_per_token.unwrap_or(0.0);
        let reached = saturation(&series.iter().map(compression).collect_vec(), tolerance);
        Self {
            algorithm: series[0].algorithm,
            pre_tokenizer: series[0].pre_tokenizer.clone(),
            vocab_size: series[0].vocab_size,
            status: reached.map_or(SaturationStatus::NotReached, |_| SaturationStatus::Reached),
            data_bytes: reached.map(|index| series[index].data_bytes),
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
        let tokens = curve.iter().map(|point| (point.vocab_size, point.figures.metrics.tokens));
        let sizing = model.sizing(&tokens.collect_vec())?;
        let optima = [("memory", sizing.memory_optimal), ("inference", sizing.inference_optimal)];
        for (goal, size) in optima {
            if size == curve[0].vocab_size || size == curve[curve.len() - 1].vocab_size {
                warnings.push(format!(
                    "The {goal}-optimal size, {size}, is at an end of `vocab_sizes`, so the best \
                     may lie beyond it."
                ));
            }
        }
        let SweepPoint { algorithm, pre_tokenizer, .. } = curve[0];
        Some(Self { algorithm: *algorithm, pre_tokenizer: pre_tokenizer.clone(), sizing })
    }
}
