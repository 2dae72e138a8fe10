//! The two regressions, and how they share the work.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{LazyLock, OnceLock};

use serde::{Deserialize, Serialize};

use super::logistic::{Example, Logistic, dense, sigmoid};
use super::windows::windows;
use super::{Gibberish, Method, ngram};
use crate::corpus::Corpus;
use crate::error::{Code, Error, Result};
use crate::models::Embedder;
use crate::store::Store;

const NGRAM_WINDOWS: usize = 8;
const EMBEDDING_WINDOWS: usize = 3;
/// The n-grams' score is in doubt within this distance of the threshold.
const DOUBT: f64 = 0.25;

/// Made by `examples/fit_gibberish`.
static SHIPPED: LazyLock<Weights> = LazyLock::new(|| Weights {
    ngram: Logistic::from_bytes(include_bytes!("ngram.weights")),
    embedding: Logistic::from_bytes(include_bytes!("embedding.weights")),
});

#[derive(Clone, Serialize, Deserialize)]
pub struct Weights {
    ngram: Logistic,
    embedding: Logistic,
}

impl Weights {
    /// How many documents of each corpus of examples are read.
    const EXAMPLE_DOCUMENTS: usize = 2000;
    /// How many windows of each are embedded, which is the slow part.
    const EMBEDDED_WINDOWS: usize = 150;

    /// The shipped weights, moved until they tell the first corpus, the clean one, from the second.
    /// Starting from those keeps what they know of the languages that the examples lack.
    pub fn fitted(
        store: &Store,
        corpora: &[Corpus; 2],
        embedder: Option<&Embedder>,
    ) -> Result<Self> {
        let [clean, gibberish] =
            corpora.each_ref().map(|corpus| corpus.spread(store, Self::EXAMPLE_DOCUMENTS));
        let samples = [clean?, gibberish?];
        let classes = samples.each_ref().map(|documents| {
            let windows = documents.iter().flat_map(|document| windows(&document.text, 4));
            windows.filter(|window| !window.is_empty()).collect::<Vec<_>>()
        });
        if classes.iter().any(Vec::is_empty) {
            return Err(Code::NoDocuments
                .error("Both corpora in `examples` need some text.")
                .at("/clean"));
        }
        let examples = |most: usize, features: &dyn Fn(&str) -> Result<_>| {
            let picked = classes.each_ref().map(|windows| {
                windows.iter().step_by(windows.len().div_ceil(most)).collect::<Vec<_>>()
            });
            let mut examples = Vec::new();
            for (windows, is_gibberish) in picked.iter().zip([false, true]) {
                let features =
                    windows.iter().map(|window| features(window)).collect::<Result<Vec<_>>>()?;
                // The smaller class is repeated, so that both count the same.
                let balanced = features
                    .into_iter()
                    .cycle()
                    .take(picked[0].len().max(picked[1].len()).max(100));
                examples.extend(balanced.map(|features| Example {
                    features,
                    is_gibberish,
                    importance: 1.0,
                }));
            }
            Ok::<_, Error>(examples)
        };
        let mut weights = SHIPPED.clone();
        weights.ngram.fit(&examples(4000, &|window| Ok(ngram::features(window)))?, 20, 8.0);
        if let Some(embedder) = embedder {
            weights.embedding.fit(
                &examples(Self::EMBEDDED_WINDOWS, &|window| embedder.embed(window).map(dense))?,
                20,
                1.0,
            );
        }
        Ok(weights)
    }
}

/// What steps need beyond their settings.
#[derive(Default)]
pub struct Models {
    /// Where the sentence transformer is, if a step needs it.
    folder: Option<PathBuf>,
    /// The weights that were fitted to examples, by the index of their step.
    pub fitted: BTreeMap<usize, Weights>,
    embedder: OnceLock<Result<Embedder>>,
}

impl Models {
    pub fn new(folder: Option<PathBuf>) -> Self {
        Self { folder, ..Self::default() }
    }

    /// It is loaded on first use, since many shards have no doubtful document.
    pub fn embedder(&self) -> Result<&Embedder> {
        let load = || {
            Embedder::load(
                self.folder
                    .as_deref()
                    .ok_or_else(|| Embedder::unavailable("No folder was given."))?,
            )
        };
        self.embedder.get_or_init(load).as_ref().map_err(Error::clone)
    }
}

pub struct Classifier<'a> {
    step: &'a Gibberish,
    models: &'a Models,
    weights: &'a Weights,
}

impl<'a> Classifier<'a> {
    pub fn new(step: &'a Gibberish, models: &'a Models, index: usize) -> Self {
        Self { step, models, weights: models.fitted.get(&index).unwrap_or(&SHIPPED) }
    }

    /// The mean over the windows of `text` of the odds that each is gibberish, from 0 to 1.
    pub fn score(&self, text: &str) -> Result<f64> {
        let by_ngrams = mean(
            windows(text, NGRAM_WINDOWS)
                .map(|window| Ok(ngram::logit(&self.weights.ngram, window))),
        )?;
        let is_doubtful = (by_ngrams - self.step.threshold.0).abs() < DOUBT;
        if self.step.method == Method::Ngram || !(is_doubtful || self.step.embed_all) {
            return Ok(by_ngrams);
        }
        let embedder = self.models.embedder()?;
        mean(
            windows(text, EMBEDDING_WINDOWS)
                .map(|window| Ok(self.weights.embedding.logit(&dense(embedder.embed(window)?)))),
        )
    }
}

fn mean(logits: impl Iterator<Item = Result<f32>>) -> Result<f64> {
    let (mut sum, mut count) = (0.0, 0.0);
    for logit in logits {
        (sum, count) = (sum + f64::from(sigmoid(logit?)), count + 1.0);
    }
    Ok((sum / count * 1e4).round() / 1e4)
}
