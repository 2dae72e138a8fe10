//! Orders a blend so that any stretch of it has the blend's shares. A plain shuffle would leave
//! that to chance, which is off by several points in a thousand rows.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::pack::Piece;

/// A part of a split that is packed by itself has at least this many rows, so little is padded.
const MIN_ROWS_IN_PART: u64 = 16;

/// Returns an order of `items`, each a class and a size, in which every class advances at an even
/// pace. The items of a class keep their order.
pub fn interleave<C: Ord>(items: impl Iterator<Item = (C, u64)> + Clone) -> Vec<usize> {
    let mut classes = BTreeMap::<C, (u64, u64)>::new();
    items.clone().for_each(|(class, size)| classes.entry(class).or_default().0 += size);
    let middle = |(class, size): (C, u64)| {
        let (total, passed) = classes.get_mut(&class).expect("it was counted");
        *passed += size;
        (*passed as f64 - size as f64 / 2.0) / *total as f64
    };
    let mut middles = items.map(middle).zip(0..).collect_vec();
    middles.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
    middles.into_iter().map(|(_, index)| index).collect()
}

/// Gives each copy of a document a time from 0 to 1. A document's copies are evenly apart, from a
/// random start. `copies` has each document and its number of copies.
fn times(copies: &[(Piece, u32)], seed: u64) -> Vec<(f64, Piece)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut timed = Vec::new();
    for &(document, count) in copies {
        let start = rng.f64();
        timed.extend(
            (0..count).map(|copy| ((start + f64::from(copy)) / f64::from(count), document)),
        );
    }
    timed
}

/// Returns every copy of the documents, shuffled, with the sources interleaved.
pub fn in_blended_order(copies: &[(Piece, u32)], seed: u64) -> Vec<Piece> {
    let mut timed = times(copies, seed);
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let order = interleave(timed.iter().map(|(_, piece)| (piece.source, piece.length.into())));
    order.into_iter().map(|index| timed[index].1).collect()
}

/// Deals the copies into parts that are packed separately. Best fit puts pieces of one length side by
/// side, and so would put a document's copies in one row.
pub fn spread_copies(copies: &[(Piece, u32)], row_length: u32, seed: u64) -> Vec<Vec<Piece>> {
    let tokens: u64 =
        copies.iter().map(|(piece, count)| u64::from(piece.length) * u64::from(*count)).sum();
    let most_copies = copies.iter().map(|(_, count)| u64::from(*count)).max().unwrap_or(1);
    let count = most_copies.min(tokens / u64::from(row_length) / MIN_ROWS_IN_PART).max(1) as usize;
    let mut parts = vec![Vec::new(); count];
    for (time, piece) in times(copies, seed) {
        parts[((time * count as f64) as usize).min(count - 1)].push(piece);
    }
    parts
}
