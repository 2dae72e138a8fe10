//! Finds the commonest pair.

use std::collections::BinaryHeap;

use super::pairs::{PairId, Pairs};

/// Most pairs are too rare ever to be merged, so they wait outside the heap until it runs down to
/// them. Of two pairs with the same count, the one with the greater `K` wins.
pub struct Queue<K> {
    heap: BinaryHeap<(u64, K, PairId)>,
    /// Holds the pairs whose counts are under `floor`.
    waiting: Vec<PairId>,
    floor: u64,
    /// A pair with a lower count is dropped for good.
    min_count: u64,
}

impl<K: Ord> Queue<K> {
    pub fn new(pairs: &Pairs, min_frequency: u64) -> Self {
        let waiting = pairs.ids().collect();
        Self { heap: BinaryHeap::new(), waiting, floor: u64::MAX, min_count: min_frequency.max(1) }
    }

    /// `key` is given a pair's two symbols.
    pub fn push(&mut self, pairs: &Pairs, pair: PairId, key: impl Fn((u32, u32)) -> K) {
        let (count, symbols) = pairs.get(pair);
        if count >= self.floor {
            self.heap.push((count, key(symbols), pair));
        } else if count >= self.min_count {
            self.waiting.push(pair);
        }
    }

    pub fn pop(&mut self, pairs: &Pairs, key: impl Fn((u32, u32)) -> K + Copy) -> Option<PairId> {
        loop {
            match self.heap.pop() {
                Some((count, _, best)) if pairs.get(best).0 == count => return Some(best),
                // Counts only fall, so a stale entry is put back rather than kept up to date.
                Some((_, _, stale)) => self.push(pairs, stale, key),
                None => {
                    let waiting = std::mem::take(&mut self.waiting);
                    let most = waiting.iter().map(|pair| pairs.get(*pair).0).max()?;
                    self.floor = self.min_count.max(most / 16);
                    waiting.into_iter().for_each(|pair| self.push(pairs, pair, key));
                }
            }
        }
    }
}
