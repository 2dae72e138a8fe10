//! The state of BPE training: which pair of symbols starts at each position, and the reverse.
//!
//! The distinct pre-tokens lie end to end, with one cell for each symbol that they start with. A
//! merge always makes a new symbol, so every pair is formed during exactly one merge. Its positions
//! can therefore be written once, side by side, and it can be known by a number, with no hash
//! table.

use std::cmp::Reverse;
use std::ops::Range;

use crate::error::Result;
use crate::memory::prefetch;
use crate::tokenizer::Counts;
use crate::tokenizer::tables::HugePageArray;

pub type PairId = u32;

/// A cell holds the pair that starts there, [`INNER`] or this value, which marks the first cell of
/// a pre-token's last symbol. No pair starts there.
const LAST: u32 = INNER - 1;
/// This bit is set in all of a symbol's cells but its first. In its final cell, the low bits hold
/// the distance back to the first.
const INNER: u32 = 1 << 31;

/// Each cell can give rise to two pairs, and their ids must stay under [`LAST`].
pub const MAX_CELLS: usize = (1 << 30) - (1 << 18);
/// Pairs of symbols with ids under this are numbered by arithmetic, and other pairs by a hash
/// table.
const MAX_DENSE_SYMBOLS: u32 = 512;
/// Pre-tokens are prefetched this far ahead.
const LOOKAHEAD: usize = 24;
/// A merge takes this many positions at a time, so that their reads from memory overlap.
const BATCH: usize = 64;

#[derive(Clone, Copy)]
struct Pair {
    count: u64,
    left: u32,
    right: u32,
}

pub struct Pairs {
    cells: HugePageArray<u32>,
    /// Pre-tokens are grouped by count. This holds where each group ends, and its count.
    weights: Vec<(u32, u64)>,
    pairs: Vec<Pair>,
    /// Holds each pair's positions in ascending order, stale ones included.
    postings: Vec<u32>,
    /// Pair `p` owns `postings[bounds[p]..bounds[p + 1]]`.
    bounds: Vec<u32>,
    /// Holds each symbol's length in cells.
    lengths: Vec<u32>,
    /// Maps each symbol to the pairs that it last formed on the left and on the right of a new
    /// symbol.
    neighbours: Vec<[PairId; 2]>,
    /// Holds the occurrences that the current merge has formed.
    formed: Vec<(PairId, u32)>,
    symbols_in_text: u64,
}

impl Pairs {
    /// `spell` gives a pre-token's symbols. Their ids must be under `alphabet`, and they must not
    /// outnumber its bytes.
    pub fn new(
        counts: Counts,
        alphabet: usize,
        mut spell: impl FnMut(&[u8], &mut Vec<u32>),
    ) -> Result<Self> {
        assert!(counts.total_bytes() <= MAX_CELLS, "a larger table is thinned");
        let dense = MAX_DENSE_SYMBOLS.min(alphabet as u32);
        let dense_pair = |id: u32| Pair { count: 0, left: id / dense, right: id % dense };
        let mut pairs: Vec<_> = (0..dense * dense).map(dense_pair).collect();
        let mut sparse = hashbrown::HashMap::new();
        let mut word = Vec::new();
        // The first cell stands before every pre-token, so that looking left needs no check.
        let mut table = HugePageArray::zeroed(counts.total_bytes() + 1)?;
        let by_count = || {
            let mut order: Vec<_> = counts.iter().collect();
            order.sort_by_key(|(_, count)| Reverse(*count));
            order
        };
        let (order, ()) = rayon::join(by_count, || table.populate());

        let cells = &mut *table;
        cells[0] = LAST;
        let mut weights = Vec::<(u32, u64)>::new();
        let mut bounds = vec![0u32; pairs.len() + 1];
        let mut position = 1;
        let mut symbols_in_text = 0;
        for (index, &(bytes, count)) in order.iter().enumerate() {
            if let Some((ahead, _)) = order.get(index + LOOKAHEAD) {
                prefetch(&ahead[0]);
            }
            word.clear();
            spell(bytes, &mut word);
            symbols_in_text += count * word.len() as u64;
            if word.len() < 2 {
                continue;
            }
            for (&left, &right) in word.iter().zip(&word[1..]) {
                let pair = if left.max(right) < dense {
                    (left * dense + right) as usize
                } else {
                    *sparse.entry((left, right)).or_insert_with(|| {
                        pairs.push(Pair { count: 0, left, right });
                        bounds.push(0);
                        pairs.len() - 1
                    })
                };
                pairs[pair].count += count;
                bounds[pair + 1] += 1;
                cells[position] = pair as u32;
                position += 1;
            }
            cells[position] = LAST;
            position += 1;
            weights.pop_if(|(_, last)| *last == count);
            weights.push((position as u32, count));
        }
        drop(order);
        drop(counts);

        let mut postings = Vec::new();
        let occurrences = cells[..position].iter().zip(0..).filter(|(cell, _)| **cell != LAST);
        append_postings(
            &mut postings,
            &mut bounds[1..],
            0,
            occurrences.map(|(cell, at)| (*cell, at)),
        );
        let lengths = vec![1; alphabet];
        let neighbours = vec![[0; 2]; alphabet];
        Ok(Self {
            cells: table,
            weights,
            pairs,
            postings,
            bounds,
            lengths,
            neighbours,
            formed: Vec::new(),
            symbols_in_text,
        })
    }

    pub fn ids(&self) -> Range<PairId> {
        0..self.pairs.len() as PairId
    }

    /// Returns a pair's count and its two symbols.
    pub fn get(&self, pair: PairId) -> (u64, (u32, u32)) {
        let Pair { count, left, right } = self.pairs[pair as usize];
        (count, (left, right))
    }

    /// Returns how many tokens the whole text takes so far.
    pub fn symbols_in_text(&self) -> u64 {
        self.symbols_in_text
    }

    /// Takes the next symbol for a pair that this text does not have.
    pub fn add_unused_symbol(&mut self, left: u32, right: u32) {
        self.lengths.push(self.lengths[left as usize] + self.lengths[right as usize]);
        self.neighbours.push([0; 2]);
    }

    /// Replaces `pair` by the next symbol, left to right, and returns the pairs that this forms.
    pub fn merge(&mut self, pair: PairId) -> Range<PairId> {
        let Self { cells, weights, pairs, postings, bounds, lengths, neighbours, formed, .. } =
            self;
        let cells = &mut **cells;
        let Pair { left, right, .. } = pairs[pair as usize];
        let symbol = lengths.len() as u32;
        let first_new = pairs.len() as PairId;
        let left_length = lengths[left as usize] as usize;
        let length = left_length + lengths[right as usize] as usize;
        lengths.push(length as u32);
        neighbours.push([0; 2]);
        formed.clear();

        // Moves `weight` from `old` to the pair that the new symbol forms on that side.
        let mut replace = |pairs: &mut Vec<Pair>, old: PairId, on_right: bool, weight: u64| {
            let was = &mut pairs[old as usize];
            was.count -= weight;
            let neighbour = if on_right { was.right } else { was.left };
            let new = &mut neighbours[neighbour as usize][usize::from(on_right)];
            if *new < first_new {
                *new = pairs.len() as PairId;
                let (left, right) =
                    if on_right { (symbol, neighbour) } else { (neighbour, symbol) };
                pairs.push(Pair { count: 0, left, right });
            }
            pairs[*new as usize].count += weight;
            *new
        };

        let positions =
            &postings[bounds[pair as usize] as usize..bounds[pair as usize + 1] as usize];
        let prefetch_cells = |cells: &[u32], position: u32| {
            prefetch(&cells[position as usize - 1]);
            prefetch(&cells[position as usize + left_length]);
        };
        positions.iter().take(BATCH).for_each(|position| prefetch_cells(cells, *position));
        let mut ahead = positions.iter().skip(BATCH);
        let mut groups = &weights[..];
        let mut live = [0; BATCH];
        for batch in positions.chunks(BATCH) {
            // About half of the positions are stale, so a branch would be mispredicted.
            let mut live_count = 0;
            for &position in batch {
                live[live_count % BATCH] = position;
                live_count += usize::from(cells[position as usize] == pair);
            }
            let live = &live[..live_count];
            for &position in live {
                let start = position as usize;
                for neighbour in [start_before(cells, start), start + left_length] {
                    prefetch(&pairs[(cells[neighbour] as usize).min(pairs.len() - 1)]);
                }
            }
            ahead.by_ref().take(BATCH).for_each(|position| prefetch_cells(cells, *position));

            for &position in live {
                let start = position as usize;
                // In a run of one symbol, the occurrence before this one has taken its left half.
                if cells[start] != pair {
                    continue;
                }
                if groups[0].0 <= position {
                    groups = &groups[groups.partition_point(|(end, _)| *end <= position)..];
                }
                let weight = groups[0].1;
                self.symbols_in_text -= weight;

                let before = start_before(cells, start);
                if cells[before] != LAST {
                    // If this merge has just formed a pair there, that pair is gone again.
                    formed.pop_if(|(_, at)| *at as usize == before);
                    cells[before] = replace(pairs, cells[before], false, weight);
                    formed.push((cells[before], before as u32));
                }
                cells[start] = match cells[start + left_length] {
                    LAST => LAST,
                    after => {
                        let new = replace(pairs, after, true, weight);
                        formed.push((new, position));
                        new
                    }
                };
                cells[start + left_length] = INNER;
                cells[start + length - 1] = INNER | (length as u32 - 1);
            }
        }
        pairs[pair as usize].count = 0;

        bounds.resize(pairs.len() + 1, 0);
        let sizes = &mut bounds[first_new as usize + 1..];
        formed.iter().for_each(|(pair, _)| sizes[(pair - first_new) as usize] += 1);
        append_postings(postings, sizes, first_new, formed.iter().copied());
        first_new..pairs.len() as PairId
    }
}

/// Returns the first cell of the symbol that ends just before `position`.
#[inline(always)]
fn start_before(cells: &[u32], position: usize) -> usize {
    position - 1 - cells[position - 1].saturating_sub(INNER) as usize
}

/// Appends occurrences to `postings` by a counting sort. On entry, `sizes` holds how many
/// occurrences each pair from `first` on has. On return, it holds where each pair's postings end.
fn append_postings(
    postings: &mut Vec<u32>,
    sizes: &mut [u32],
    first: PairId,
    occurrences: impl Iterator<Item = (PairId, u32)>,
) {
    let mut end = postings.len() as u32;
    for size in sizes.iter_mut() {
        let count = *size;
        *size = end;
        end += count;
    }
    postings.resize(end as usize, 0);
    for (pair, position) in occurrences {
        let next = &mut sizes[(pair - first) as usize];
        postings[*next as usize] = position;
        *next += 1;
    }
}
