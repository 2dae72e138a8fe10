//! Picks merges in the order in which Hugging Face's trainer picks them.

use std::cmp::Reverse;

use hashbrown::HashMap;

use super::model::{Model, Rule};
use super::pairs::Pairs;
use super::queue::Queue;
use super::superwords::cut_into_words;
use crate::error::Result;
use crate::tokenizer::alphabet::{BYTES_IN_ID_ORDER, ID_OF_BYTE};
use crate::tokenizer::split::Span;
use crate::tokenizer::{Counts, IdType, Ids, Trainer};

/// Without this, the repeated sentences of a script without spaces would become tokens.
const MAX_SUPERWORD_BYTES: usize = 128;

/// Merges the commonest pair up to `wanted` times. `accept` is offered each pair's two symbols, and
/// if it says yes, they become the next symbol. A tie goes to the smallest ids.
pub fn learn_merges(
    mut pairs: Pairs,
    wanted: usize,
    min_frequency: u64,
    mut accept: impl FnMut(usize, usize) -> bool,
) -> Vec<(u32, u32)> {
    let mut queue = Queue::new(&pairs, min_frequency);
    let mut merges = Vec::new();
    while merges.len() < wanted
        && let Some(pair) = queue.pop(&pairs, Reverse)
    {
        let (left, right) = pairs.get(pair).1;
        if accept(left as usize, right as usize) {
            pairs.merge(pair).for_each(|formed| queue.push(&pairs, formed, Reverse));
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

impl Merged {
    pub(super) fn of_bytes() -> Self {
        let symbols = BYTES_IN_ID_ORDER.iter().map(|&byte| vec![byte]).collect();
        Self { symbols, merges: Vec::new() }
    }

    /// Returns the vocabulary as it was when it had up to `size` symbols.
    pub fn first(&self, size: usize) -> Self {
        let size = size.min(self.symbols.len());
        Self { symbols: self.symbols[..size].into(), merges: self.merges[..size - 256].into() }
    }

    /// Makes a symbol of `pair` if `may_be_token` allows its bytes, and says whether it did.
    pub(super) fn add_if(
        &mut self,
        pair: (u32, u32),
        may_be_token: impl Fn(&[u8]) -> bool,
    ) -> bool {
        let token = [&self.symbols[pair.0 as usize][..], &self.symbols[pair.1 as usize]].concat();
        let is_allowed = may_be_token(&token);
        if is_allowed {
            self.symbols.push(token);
            self.merges.push(pair);
        }
        is_allowed
    }

    /// Goes on up to `size` symbols, and calls `progress` for each new one.
    fn grow(
        mut self,
        pairs: Pairs,
        size: usize,
        min_frequency: u64,
        may_be_token: impl Fn(&[u8]) -> bool,
        progress: &dyn Fn(u64),
    ) -> Self {
        learn_merges(pairs, size - self.symbols.len(), min_frequency, |left, right| {
            let is_added = self.add_if((left as u32, right as u32), &may_be_token);
            progress(is_added.into());
            is_added
        });
        self
    }

    fn model(&self) -> Result<Model> {
        let rule = |(&(left, right), merged): (&(u32, u32), u32)| {
            let before = &self.symbols[left as usize];
            let seam = [before[before.len() - 1], self.symbols[right as usize][0]];
            Rule { left, right, merged, seam }
        };
        let rules: Vec<_> = self.merges.iter().zip(256..).map(rule).collect();
        Model::new(ID_OF_BYTE.map(|id| Some(id.into())), &rules, HashMap::new(), self.symbols.len())
    }

    /// This is the second phase of SuperBPE (Liu et al. 2025). It goes on merging up to `size`
    /// symbols in `phrases`, which are pre-tokens of many words.
    pub fn with_superwords(
        self,
        trainer: &Trainer,
        phrases: Counts,
        max_words: usize,
        size: usize,
        progress: &dyn Fn(u64),
    ) -> Result<Self> {
        let model = self.model()?;
        let mut known = HashMap::<Vec<u8>, Box<[u32]>>::new();
        let mut words = Vec::new();
        let mut ids = Ids::new(IdType::holding(self.symbols.len()));
        let pairs = Pairs::new(phrases, self.symbols.len(), |phrase, symbols| {
            cut_into_words(&model, phrase, &[Span::new(0, phrase.len() as u32)], &mut words);
            for word in words.iter().map(|span| &phrase[span.range()]) {
                symbols.extend(&*known.entry_ref(word).or_insert_with(|| {
                    ids.clear();
                    model.encode_all([word].into_iter(), &mut ids, |_| {});
                    ids.to_vec().into()
                }));
            }
        })?;
        drop(known);
        let is_allowed = trainer.token_filter();
        let may_be_token = |token: &[u8]| {
            let words = token.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            token.len() <= MAX_SUPERWORD_BYTES && words.count() <= max_words && is_allowed(token)
        };
        Ok(self.grow(pairs, size, trainer.min_frequency, may_be_token, progress))
    }
}

pub(super) fn byte_pairs(counts: Counts) -> Result<Pairs> {
    Pairs::new(counts, 256, |bytes, word| {
        word.extend(bytes.iter().map(|byte| u32::from(ID_OF_BYTE[usize::from(*byte)])));
    })
}

/// Learns up to `size` symbols, and calls `progress` for each new one.
pub fn train(
    trainer: &Trainer,
    counts: Counts,
    size: usize,
    progress: &dyn Fn(u64),
) -> Result<Merged> {
    let pairs = byte_pairs(counts)?;
    Ok(Merged::of_bytes().grow(
        pairs,
        size,
        trainer.min_frequency,
        trainer.token_filter(),
        progress,
    ))
}
