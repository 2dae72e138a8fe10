//! The unit that is packed, and the counting sort that orders such units in linear time.

use serde::{Deserialize, Serialize};

/// A document, or part of one, as a range of the encoded corpus.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Piece {
    pub start: u64,
    pub length: u32,
    /// The index of the document's source.
    pub source: u32,
}

/// Does the first half of a counting sort: replaces each size with the sum of those before it.
/// Returns the sum of all.
pub(super) fn sizes_to_starts(sizes: &mut [usize]) -> usize {
    sizes.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start))
}

/// Does the second half of a counting sort: puts each key's pieces in order from its start on.
pub(super) fn scatter(
    keyed: impl Iterator<Item = (usize, Piece)>,
    mut starts: Vec<usize>,
    total: usize,
) -> Vec<Piece> {
    let mut sorted = vec![Piece::default(); total];
    keyed.for_each(|(key, piece)| {
        sorted[starts[key]] = piece;
        starts[key] += 1;
    });
    sorted
}
