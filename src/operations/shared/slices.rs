//! A slice is a run of a corpus's shards that one task reads.

use serde::{Deserialize, Serialize};

use super::mix::WeightedCorpus;
use crate::corpus::{Corpus, Document};
use crate::expression::{Expression, Row};

/// A corpus is divided into about this many tasks, which keeps many cores evenly busy.
pub const TARGET_TASKS: u64 = 64;

/// Returns the size of each slice, for the stages that have a task for each.
pub fn text_bytes<'a>(slices: impl IntoIterator<Item = &'a Corpus>) -> Vec<u64> {
    slices.into_iter().map(|slice| slice.totals().text_bytes).collect()
}

/// A slice of one corpus of a mix.
#[derive(Serialize, Deserialize)]
pub struct MixSlice {
    /// Holds the corpus's index in the mix.
    pub source: usize,
    pub slice: Corpus,
    condition: Option<Expression>,
}

impl MixSlice {
    /// Cuts each corpus into about `count` slices.
    pub fn divide(sources: &[WeightedCorpus], count: u64) -> Vec<Self> {
        let slices_of = |(source, weighted): (usize, &WeightedCorpus)| {
            let condition = weighted.condition.clone();
            let of_slice = move |slice| Self { source, slice, condition: condition.clone() };
            weighted.corpus.divide(count).into_iter().map(of_slice)
        };
        sources.iter().enumerate().flat_map(slices_of).collect()
    }

    /// Returns whether the document is part of the mix.
    pub fn has(&self, document: Document) -> bool {
        self.condition.as_ref().is_none_or(|condition| condition.holds(&Row::new(document)))
    }

    pub fn text_bytes(slices: &[Self]) -> Vec<u64> {
        text_bytes(slices.iter().map(|part| &part.slice))
    }
}
