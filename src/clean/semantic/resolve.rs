//! Decides which documents go, from the pairs that reach the threshold.

use std::cmp::Reverse;

use super::Neighbour;
use crate::clean::dedup::{Original, Rank};
use crate::error::Result;
use crate::shuffle::{MemoryBudget, SpillArray};

const REMOVED: u64 = u64::MAX;

impl Neighbour {
    /// Puts documents in the order of preference, and the closest neighbour of each first.
    pub fn order(&self) -> (Rank, u64, Reverse<u64>, u64) {
        (self.rank.clone(), self.number, Reverse(self.similarity.to_bits()), self.original)
    }
}

/// Emits the number and the weight of each document that has a kept neighbour, with the closest of
/// those. `neighbours` are sorted, so each original is known to be kept or removed when it is
/// named.
pub fn resolve(
    neighbours: impl Iterator<Item = Result<Neighbour>>,
    documents: u64,
    budget: MemoryBudget,
    mut emit: impl FnMut(u64, u64, &Original) -> Result<()>,
) -> Result<()> {
    // A kept document has its number of duplicates here.
    let mut states = SpillArray::zeros(documents, budget)?;
    for neighbour in neighbours {
        let Neighbour { number, weight, original, original_id: id, similarity, .. } = neighbour?;
        let [duplicates] = states.get(original)?;
        if duplicates != REMOVED && states.get(number)? != [REMOVED] {
            states.set(number, &[REMOVED])?;
            states.set(original, &[duplicates + 1])?;
            let cluster_size = duplicates + 2;
            emit(number, weight, &Original { number: original, id, similarity, cluster_size })?;
        }
    }
    Ok(())
}
