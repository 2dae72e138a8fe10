//! The weights of the two regressions, as they are shipped or fitted to a caller's examples.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use super::logistic::{Example, Logistic, dense};
use super::ngram;
use super::windows::windows;
use crate::corpus::Corpus;
use crate::error::{Code, Error, Result};
use crate::models::Embedder;
use crate::store::Store;

/// `examples/fit_gibberish` makes these files.
pub static SHIPPED: LazyLock<Weights> = LazyLock::new(|| Weights {
    ngram: Logistic::from_bytes(include_bytes!("ngram.weights")),
    embedding: Logistic::from_bytes(include_bytes!("embedding.weights")),
});

#[derive(Clone, Serialize, Deserialize)]
pub struct Weights {
    pub(super) ngram: Logistic,
    pub(super) embedding: Logistic,
}

impl Weights {
    /// Caps the documents that are read from each corpus of examples.
    const MAX_EXAMPLE_DOCUMENTS: usize = 2000;
    /// Caps the windows of each corpus that are embedded, since that is the slow part.
    const MAX_EMBEDDED_WINDOWS: usize = 150;

    /// Trains the shipped weights further, to tell the first corpus, the clean one, from the
    /// second. Starting from them keeps what they know of the languages that the examples lack.
    pub fn fitted(
        store: &Store,
        corpora: &[Corpus; 2],
        embedder: Option<&Embedder>,
    ) -> Result<Self> {
        let [clean, gibberish] =
            corpora.each_ref().map(|corpus| corpus.spread(store, Self::MAX_EXAMPLE_DOCUMENTS));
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
        let examples = |max_windows: usize, features: &dyn Fn(&str) -> Result<_>| {
            let picked = classes.each_ref().map(|windows| {
                windows.iter().step_by(windows.len().div_ceil(max_windows)).collect::<Vec<_>>()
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
                &examples(Self::MAX_EMBEDDED_WINDOWS, &|window| embedder.embed(window).map(dense))?,
                20,
                1.0,
            );
        }
        Ok(weights)
    }
}
