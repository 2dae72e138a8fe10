//! Scores a text by its n-grams, and by its embedding where the n-grams leave doubt.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::logistic::{dense, sigmoid};
use super::windows::windows;
use super::{Weights, ngram};
use crate::clean::Models;
use crate::error::Result;

const NGRAM_WINDOWS: usize = 8;
const EMBEDDING_WINDOWS: usize = 3;
/// The n-grams' score is in doubt within this distance of the threshold.
const DOUBT_MARGIN: f64 = 0.25;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = GibberishMethod)]
pub enum Method {
    /// Built in and fast.
    #[default]
    Ngram,
    /// N-grams screen every document, and all-MiniLM-L6-v2 decides the doubtful ones.
    Embedding,
}

pub struct Classifier<'a> {
    pub method: Method,
    pub threshold: f64,
    /// Whether to embed every text, and not only those that the n-grams leave in doubt.
    pub embed_all: bool,
    pub models: &'a Models,
    pub weights: &'a Weights,
}

impl Classifier<'_> {
    /// Returns the chance that a window of `text` is gibberish, from 0 to 1, averaged over its
    /// windows.
    pub fn score(&self, text: &str) -> Result<f64> {
        let by_ngrams = mean(
            windows(text, NGRAM_WINDOWS)
                .map(|window| Ok(ngram::logit(&self.weights.ngram, window))),
        )?;
        let is_doubtful = (by_ngrams - self.threshold).abs() < DOUBT_MARGIN;
        if self.method == Method::Ngram || !(is_doubtful || self.embed_all) {
            return Ok(by_ngrams);
        }
        let windows: Vec<_> = windows(text, EMBEDDING_WINDOWS).collect();
        let vectors = self.models.embedder()?.embed_all(&windows)?;
        mean(vectors.into_iter().map(|vector| Ok(self.weights.embedding.logit(&dense(vector)))))
    }
}

fn mean(logits: impl Iterator<Item = Result<f32>>) -> Result<f64> {
    let mut sum = 0.0;
    let mut count = 0.0;
    for logit in logits {
        sum += f64::from(sigmoid(logit?));
        count += 1.0;
    }
    Ok((sum / count * 1e4).round() / 1e4)
}
