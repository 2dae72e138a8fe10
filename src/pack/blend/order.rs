//! Orders a blend so that any stretch of it has the blend's shares. A plain shuffle would leave
//! that to chance, which is off by several points in a thousand rows.

use std::collections::{BTreeMap, VecDeque};

use itertools::Itertools;

use crate::pack::Piece;

/// A part of a split that is packed by itself has at least this many rows, so little is padded.
const MIN_ROWS_IN_PART: u64 = 16;
/// Each row is chosen among this many that are next in line.
const LOOKAHEAD_ROWS: usize = 16;

/// Returns an order of `items`, each a class and a size, in which every class advances at an even
/// pace. The items of a class keep their order.
fn interleave<C: Ord>(items: impl Iterator<Item = (C, u64)> + Clone) -> Vec<usize> {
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
fn times(copies: &[(Piece, u32)], seed: u64) -> impl Iterator<Item = (f64, Piece)> {
    let mut rng = fastrand::Rng::with_seed(seed);
    copies.iter().flat_map(move |&(document, count)| {
        let start = rng.f64();
        (0..count).map(move |copy| ((start + f64::from(copy)) / f64::from(count), document))
    })
}

/// Gives each copy one of `count` consecutive stretches of the split, by its time.
pub fn assign_copies(
    copies: &[(Piece, u32)],
    count: usize,
    seed: u64,
) -> impl Iterator<Item = (usize, Piece)> {
    times(copies, seed)
        .map(move |(time, piece)| (((time * count as f64) as usize).min(count - 1), piece))
}

/// Returns every copy of the documents, shuffled, with the sources interleaved.
pub fn in_blended_order(copies: &[(Piece, u32)], seed: u64) -> Vec<Piece> {
    let mut timed = times(copies, seed).collect_vec();
    timed.sort_by(|a, b| a.0.total_cmp(&b.0));
    let order = interleave(timed.iter().map(|(_, piece)| (piece.source, piece.length.into())));
    order.into_iter().map(|index| timed[index].1).collect()
}

/// Assigns the copies to parts that are packed separately. Best fit puts pieces of one length side
/// by side, and so would put a document's copies in one row.
pub fn spread_copies(copies: &[(Piece, u32)], row_length: u32, seed: u64) -> Vec<Vec<Piece>> {
    let tokens: u64 =
        copies.iter().map(|(piece, count)| u64::from(piece.length) * u64::from(*count)).sum();
    let most_copies = copies.iter().map(|(_, count)| u64::from(*count)).max().unwrap_or(1);
    let count = most_copies.min(tokens / u64::from(row_length) / MIN_ROWS_IN_PART).max(1) as usize;
    let mut parts = vec![Vec::new(); count];
    assign_copies(copies, count, seed).for_each(|(part, piece)| parts[part].push(piece));
    parts
}

/// Holds a row's tokens by source.
type Contents = Vec<(u32, f64)>;

/// Returns an order of `rows`, which may each have several sources. Rows that are alike are
/// interleaved, and then neighbours change places so that each source stays close to its share.
pub fn order_rows(rows: &[&[Piece]]) -> Vec<usize> {
    let classes = rows.iter().map(|row| class_of(&contents(row))).collect_vec();
    let mut waiting = interleave(classes.into_iter()).into_iter().enumerate();
    let mut drift = Drift::new(rows);
    let mut next = VecDeque::<(usize, usize, Contents)>::new();
    let choose = |place: usize| {
        let more = waiting.by_ref().take(LOOKAHEAD_ROWS - next.len());
        next.extend(more.map(|(due, row)| (due, row, contents(rows[row]))));
        // A row that never helps must not wait for ever, or all such would come last.
        let is_overdue = place > next[0].0 + 2 * LOOKAHEAD_ROWS;
        let errors = next.iter().map(|(.., contents)| drift.error_added_by(contents));
        let best = errors.position_min_by(f64::total_cmp).filter(|_| !is_overdue).unwrap_or(0);
        let (_, row, contents) = next.remove(best).expect("it was found there");
        drift.add(&contents);
        row
    };
    (0..rows.len()).map(choose).collect()
}

fn contents(row: &[Piece]) -> Contents {
    let pieces = row.iter().map(|piece| (piece.source, f64::from(piece.length)));
    let sorted = pieces.sorted_unstable_by_key(|(source, _)| *source);
    sorted.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) }).collect()
}

/// Returns a row's class and its tokens. Rows are alike if one source has the most of both, and
/// about as much.
fn class_of(contents: &Contents) -> ((u32, u8), u64) {
    let tokens: f64 = contents.iter().map(|(_, tokens)| tokens).sum();
    let (source, most) =
        contents.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("no row is empty");
    ((*source, (4.0 * most / tokens) as u8), tokens as u64)
}

/// Follows how far the rows so far are from the shares of all rows.
struct Drift {
    shares: Vec<f64>,
    squared_shares: f64,
    tokens: Vec<f64>,
    all_tokens: f64,
    /// The sum of each source's tokens times its share.
    weighted_tokens: f64,
}

impl Drift {
    fn new(rows: &[&[Piece]]) -> Self {
        let pieces = || rows.iter().copied().flatten();
        let sources = pieces().map(|piece| piece.source as usize + 1).max().unwrap_or(0);
        let mut shares = vec![0.0; sources];
        pieces().for_each(|piece| shares[piece.source as usize] += f64::from(piece.length));
        let all: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= all);
        let squared_shares = shares.iter().map(|share| share * share).sum();
        Self {
            shares,
            squared_shares,
            tokens: vec![0.0; sources],
            all_tokens: 0.0,
            weighted_tokens: 0.0,
        }
    }

    /// Returns how much a row would add to the sum of each source's squared excess of tokens. The
    /// sources that it lacks are covered by the two sums, so the time does not grow with them.
    fn error_added_by(&self, contents: &Contents) -> f64 {
        let added: f64 = contents.iter().map(|(_, tokens)| tokens).sum();
        let weighted_excess = self.weighted_tokens - self.all_tokens * self.squared_shares;
        let of_source = |&(source, tokens): &(u32, f64)| {
            let due = self.shares[source as usize] * (self.all_tokens + added);
            tokens * (tokens + 2.0 * (self.tokens[source as usize] - due))
        };
        contents.iter().map(of_source).sum::<f64>()
            + added * (added * self.squared_shares - 2.0 * weighted_excess)
    }

    fn add(&mut self, contents: &Contents) {
        for &(source, tokens) in contents {
            self.tokens[source as usize] += tokens;
            self.all_tokens += tokens;
            self.weighted_tokens += tokens * self.shares[source as usize];
        }
    }
}
