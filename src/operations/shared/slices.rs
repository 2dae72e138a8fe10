//! A slice is a run of a corpus's shards that one task reads.

use serde::{Deserialize, Serialize};

use super::mix::WeightedCorpus;
use crate::corpus::{Corpus, Document};
use crate::expression::{Expression, Row};
use crate::scale::scaled;

/// A small corpus is divided into about this many tasks, which keeps one machine evenly busy.
pub const TARGET_TASKS: u64 = 32;
/// A corpus has that many more tasks for each time that it has this size.
const GROWTH_BYTES: u64 = 1 << 30;
/// That gives a thousand cores work. More tasks would only make the shuffles between them dearer.
const MAX_GROWTH: u64 = 64;

/// Cuts a corpus into about `tasks` slices if it is small, and into more if it is large.
pub fn into_tasks(corpus: &Corpus, tasks: u64) -> Vec<Corpus> {
    corpus.divide(tasks * (corpus.plain_bytes() / scaled(GROWTH_BYTES)).clamp(1, MAX_GROWTH))
}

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
    /// Cuts each corpus as [`into_tasks`] does.
    pub fn divide(sources: &[WeightedCorpus], count: u64) -> Vec<Self> {
        let slices_of = |(source, weighted): (usize, &WeightedCorpus)| {
            let condition = weighted.condition.clone();
            let of_slice = move |slice| Self { source, slice, condition: condition.clone() };
            into_tasks(&weighted.corpus, count).into_iter().map(of_slice)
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
