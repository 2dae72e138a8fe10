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

/// Merges the commonest pair up to `wanted` times. `accept` is offered each pair's two symbols, and
/// if it says yes, they become the next symbol.
pub fn learn_merges(
    mut pairs: Pairs,
    wanted: usize,
    min_frequency: u64,
    mut accept: impl FnMut(usize, usize) -> bool,
) -> Vec<(u32, u32)> {
    let candidate = |pairs: &Pairs, pair: PairId| {
        let (count, symbols) = pairs.get(pair);
        (count >= min_frequency.max(1)).then_some(Candidate {
            count,
            symbols: Reverse(symbols),
            pair,
        })
    };
    let mut queue: BinaryHeap<_> = pairs.ids().filter_map(|pair| candidate(&pairs, pair)).collect();
    let mut merges = Vec::new();
    while merges.len() < wanted {
        let Some(best) = queue.pop() else { break };
        let Reverse((left, right)) = best.symbols;
        // Counts only fall, so a stale entry is put back rather than kept up to date.
        if pairs.get(best.pair).0 != best.count {
            queue.extend(candidate(&pairs, best.pair));
        } else if accept(left as usize, right as usize) {
            let formed = pairs.merge(best.pair);
            queue.extend(formed.filter_map(|pair| candidate(&pairs, pair)));
            merges.push((left, right));
        }
    }
    merges
}

/// A byte-level vocabulary. Symbols number the bytes and then the merges.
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
        let is_taken = may_be_token(&token);
        if is_taken {
            symbols.push(token);
            progress(1);
        }
        is_taken
    });
    Ok(Merged { symbols, merges })
}
