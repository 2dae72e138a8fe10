//! Picks merges in the order in which Hugging Face's trainer picks them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::pairs::{PairId, Pairs};
use crate::error::Result;
use crate::tokenizer::alphabet::{BYTES_IN_ID_ORDER, unspell};
use crate::tokenizer::{Counts, PreTokenizer};

/// What to train.
pub struct Trainer {
    /// Special tokens and the 256 bytes included.
    pub vocab_size: usize,
    pub special_tokens: Vec<String>,
    pub pre_tokenizer: PreTokenizer,
}

/// A trained vocabulary. Symbols number the bytes and then the merges; a token's id is its symbol
/// plus the number of special tokens.
pub struct Trained<'a> {
    pub(super) trainer: &'a Trainer,
    pub(super) symbols: Vec<Vec<u8>>,
    pub(super) merges: Vec<(u32, u32)>,
}

impl Trained<'_> {
    /// Smaller than asked for if the text ran out of pairs.
    pub fn vocab_size(&self) -> usize {
        self.trainer.special_tokens.len() + self.symbols.len()
    }
}

/// The highest count wins, and a tie goes to the smallest ids.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    count: u64,
    symbols: Reverse<(u32, u32)>,
    pair: PairId,
}

impl Trainer {
    /// Trains on `counts`, calling `on_merge` after each merge.
    pub fn train(&self, counts: Counts, mut on_merge: impl FnMut()) -> Result<Trained<'_>> {
        let symbols = BYTES_IN_ID_ORDER.iter().map(|&byte| vec![byte]).collect();
        let mut trained = Trained { trainer: self, symbols, merges: Vec::new() };
        let reserved: Vec<_> =
            self.special_tokens.iter().filter_map(|token| unspell(token)).collect();

        let mut pairs = Pairs::new(counts)?;
        let candidate = |pairs: &Pairs, pair: PairId| {
            let (count, symbols) = pairs.get(pair);
            (count > 0).then_some(Candidate { count, symbols: Reverse(symbols), pair })
        };
        let mut queue: BinaryHeap<_> =
            pairs.ids().filter_map(|pair| candidate(&pairs, pair)).collect();

        while trained.vocab_size() < self.vocab_size {
            let Some(best) = queue.pop() else { break };
            // Counts only fall, so a stale entry is put back rather than kept up to date.
            if pairs.get(best.pair).0 != best.count {
                queue.extend(candidate(&pairs, best.pair));
                continue;
            }
            let Reverse((left, right)) = best.symbols;
            let token = [left, right].map(|symbol| &trained.symbols[symbol as usize][..]).concat();
            // A merge that spelled a special token would let plain text encode to it.
            if token.len() > self.pre_tokenizer.longest_token() || reserved.contains(&token) {
                continue;
            }
            let formed = pairs.merge(best.pair);
            queue.extend(formed.filter_map(|pair| candidate(&pairs, pair)));
            trained.symbols.push(token);
            trained.merges.push((left, right));
            on_merge();
        }
        Ok(trained)
    }
}
