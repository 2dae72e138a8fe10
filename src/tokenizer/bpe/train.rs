//! Picks merges in the order in which Hugging Face's trainer picks them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::pairs::{PairId, Pairs};
use crate::error::Result;
use crate::tokenizer::alphabet::{BYTES_IN_ID_ORDER, ID_OF_BYTE};
use crate::tokenizer::{Counts, Trainer};

/// The highest count wins, and a tie goes to the smallest ids.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    count: u64,
    symbols: Reverse<(u32, u32)>,
    pair: PairId,
}

/// Most pairs are too rare ever to be merged, so they wait outside the heap until it runs down to
/// them.
struct Queue {
    heap: BinaryHeap<Candidate>,
    /// Holds the pairs whose counts are under `floor`.
    waiting: Vec<PairId>,
    floor: u64,
    /// A pair with a lower count is dropped for good.
    min_count: u64,
}

impl Queue {
    fn push(&mut self, pairs: &Pairs, pair: PairId) {
        let (count, symbols) = pairs.get(pair);
        if count >= self.floor {
            self.heap.push(Candidate { count, symbols: Reverse(symbols), pair });
        } else if count >= self.min_count {
            self.waiting.push(pair);
        }
    }

    fn pop(&mut self, pairs: &Pairs) -> Option<Candidate> {
        loop {
            match self.heap.pop() {
                Some(best) if pairs.get(best.pair).0 == best.count => return Some(best),
                // Counts only fall, so a stale entry is put back rather than kept up to date.
                Some(stale) => self.push(pairs, stale.pair),
                None => {
                    let waiting = std::mem::take(&mut self.waiting);
                    self.floor = self
                        .min_count
                        .max(waiting.iter().map(|pair| pairs.get(*pair).0).max()? / 16);
                    waiting.into_iter().for_each(|pair| self.push(pairs, pair));
                }
            }
        }
    }
}

/// Merges the commonest pair up to `wanted` times. `accept` is offered each pair's two symbols, and
/// if it says yes, they become the next symbol.
pub fn learn_merges(
    mut pairs: Pairs,
    wanted: usize,
    min_frequency: u64,
    mut accept: impl FnMut(usize, usize) -> bool,
) -> Vec<(u32, u32)> {
    let mut queue = Queue {
        heap: BinaryHeap::new(),
        waiting: pairs.ids().collect(),
        floor: u64::MAX,
        min_count: min_frequency.max(1),
    };
    let mut merges = Vec::new();
    while merges.len() < wanted
        && let Some(Candidate { symbols: Reverse((left, right)), pair, .. }) = queue.pop(&pairs)
    {
        if accept(left as usize, right as usize) {
            pairs.merge(pair).for_each(|formed| queue.push(&pairs, formed));
            merges.push((left, right));
        }
    }
    merges
}

/// Holds a byte-level vocabulary, whose symbols are the 256 bytes and then one for each merge.
pub struct Merged {
    pub symbols: Vec<Vec<u8>>,
    pub merges: Vec<(u32, u32)>,
}

/// Learns up to `size` symbols, and calls `progress` for each new one.
pub fn train(
    trainer: &Trainer,
    counts: Counts,
    size: usize,
    progress: &dyn Fn(u64),
) -> Result<Merged> {
    let mut symbols: Vec<_> = BYTES_IN_ID_ORDER.iter().map(|&byte| vec![byte]).collect();
    let pairs = Pairs::new(counts, symbols.len(), |bytes, word| {
        word.extend(bytes.iter().map(|byte| u32::from(ID_OF_BYTE[usize::from(*byte)])));
    })?;
    let may_be_token = trainer.token_filter();
    let merges = learn_merges(pairs, size - symbols.len(), trainer.min_frequency, |left, right| {
        let token = [&symbols[left][..], &symbols[right]].concat();
        let is_accepted = may_be_token(&token);
        if is_accepted {
            symbols.push(token);
            progress(1);
        }
        is_accepted
    });
    Ok(Merged { symbols, merges })
}
