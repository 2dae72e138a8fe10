//! Assigns a large corpus's documents to partitions, which are laid out one at a time.
//!
//! Consecutive partitions form a group. Each group's ids have files of their own, which are deleted
//! as soon as its rows are written.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::pack::Split;
use crate::scale::scaled;

/// A partition has at most about this many pieces.
const PARTITION_PIECES: u64 = 1 << 21;
/// More text than this is partitioned for the sake of the disk, however few its pieces.
const MAX_UNPARTITIONED_BYTES: u64 = 4 << 30;
/// Beyond this many the partitions grow instead, since each task writes a section for each.
const MAX_PARTITIONS: u64 = 1024;
pub const GROUPS: usize = 8;

/// Has a bit for each of some groups.
pub type GroupSet = u8;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Assignment {
    /// Each partition gets documents from everywhere, and the same share of each length. Best fit
    /// then finds as good a partner for a piece as it would in the whole.
    ByLength,
    /// Each partition gets whole shards from everywhere, so neighbours stay together.
    ByShard,
    /// The partitions are consecutive stretches of the corpus.
    InOrder,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Partitions {
    pub count: usize,
    pieces: u64,
    assignment: Assignment,
    row_length: u32,
}

/// Returns about the most pieces that such documents are cut into, since a token has a byte or
/// more.
pub fn max_pieces(documents: u64, text_bytes: u64, row_length: u32) -> u64 {
    documents + text_bytes / u64::from(row_length)
}

/// Returns how many partitions hold this many pieces.
pub fn partitions_for(pieces: u64) -> usize {
    pieces.div_ceil(scaled(PARTITION_PIECES)).clamp(1, MAX_PARTITIONS) as usize
}

impl Partitions {
    /// The count follows from the data alone, so that the dataset is the same on every machine.
    pub fn new(documents: u64, text_bytes: u64, row_length: u32, assignment: Assignment) -> Self {
        let pieces = max_pieces(documents, text_bytes, row_length);
        let count = match partitions_for(pieces) {
            1 if text_bytes <= scaled(MAX_UNPARTITIONED_BYTES) => 1,
            count => count.next_multiple_of(GROUPS),
        };
        Self { count, pieces, assignment, row_length }
    }

    pub fn group(&self, partition: usize) -> usize {
        partition * GROUPS / self.count
    }

    /// Returns the partition of each of a shard's `documents`, which are given by split and length.
    /// `pieces_before` is [`max_pieces`] of all earlier shards, and `turn` is whose turn it is.
    pub fn assign(
        &self,
        documents: impl ExactSizeIterator<Item = (Split, u32)>,
        pieces_before: u64,
        turn: &mut usize,
    ) -> Vec<usize> {
        let mut partitions = vec![0; documents.len()];
        let mut next = || {
            *turn += 1;
            *turn % self.count
        };
        match self.assignment {
            _ if self.count == 1 => {}
            Assignment::ByLength => {
                // Only a document's last piece needs a partner.
                let remainders = documents.map(|(split, length)| (split, length % self.row_length));
                for (_, index) in remainders.zip(0..).sorted_unstable() {
                    partitions[index] = next();
                }
            }
            Assignment::ByShard => partitions.fill(next()),
            Assignment::InOrder => {
                let partition = pieces_before * self.count as u64 / self.pieces.max(1);
                partitions.fill((partition as usize).min(self.count - 1));
            }
        }
        partitions
    }
}
