//! Samples of rising size from one or more corpora, each of which holds the smaller ones.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::sample::Sample;
use crate::error::Result;

/// A sample is the start of a seeded shuffle of each corpus, without the holdout.
#[derive(Clone, Serialize, Deserialize)]
pub struct NestedSamples {
    holdout: Sample,
    seed: u64,
    /// Holds, for each corpus and sample, the rank at which the sample ends.
    ends: Vec<Vec<u64>>,
}

impl NestedSamples {
    /// Makes one sample that has everything outside the holdout.
    pub fn whole(corpora: usize, holdout: f64, seed: u64) -> Self {
        let holdout = Sample::Holdout { fraction: holdout, seed };
        Self { holdout, seed, ends: vec![vec![u64::MAX]; corpora] }
    }

    /// Cuts the samples at the ranks that [`Self::find_ends`] gave for each corpus.
    pub fn ending_at(self, ends: Vec<Vec<u64>>) -> Self {
        Self { ends, ..self }
    }

    /// Returns the rank of the first document that no longer fits each of the rising `budgets`.
    /// `documents` gives each one's rank and bytes, sorted by rank.
    pub fn find_ends(
        documents: impl Iterator<Item = Result<(u64, u64)>>,
        budgets: &[u64],
    ) -> Result<Vec<u64>> {
        let mut ends = Vec::new();
        let mut filled = 0;
        for document in documents {
            let (rank, bytes) = document?;
            filled += bytes;
            ends.resize(budgets.partition_point(|budget| *budget < filled), rank);
            if ends.len() == budgets.len() {
                break;
            }
        }
        ends.resize(budgets.len(), u64::MAX);
        Ok(ends)
    }

    pub fn count(&self) -> usize {
        self.ends[0].len()
    }

    /// Returns the document's rank in its corpus's shuffle, unless it is held out.
    pub fn rank(&self, position: u64, text: &str) -> Option<u64> {
        (!self.holdout.contains(text))
            .then(|| xxh3_64_with_seed(&position.to_le_bytes(), self.seed))
    }

    /// Returns the first sample that has the document. All later ones have it too.
    pub fn first_with(&self, corpus: usize, position: u64, text: &str) -> Option<usize> {
        let rank = self.rank(position, text)?;
        self.ends[corpus].iter().position(|end| rank < *end)
    }
}

#[cfg(test)]
mod tests {
    use super::NestedSamples;

    #[test]
    fn a_sample_ends_at_the_first_document_that_does_not_fit() {
        let documents = [(10, 4), (20, 4), (30, 4)].into_iter().map(Ok);
        let ends = NestedSamples::find_ends(documents, &[3, 8, 11, 12]).unwrap();
        assert_eq!(ends, [10, 30, 30, u64::MAX]);
    }
}
