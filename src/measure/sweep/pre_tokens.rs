//! Reduces text to its distinct pre-tokens, so that many tokenizers with the same pre-tokenizer can
//! be measured on it quickly.

use hashbrown::HashMap;

use crate::error::Result;
use crate::measure::Tally;
use crate::tokenizer::{Scratch, Tokenizer};

#[derive(Default)]
pub struct PreTokenTable {
    counts: HashMap<Vec<u8>, u64>,
    /// Holds the counts that do not depend on the tokenizer.
    text: Tally,
    scratch: Scratch,
}

impl PreTokenTable {
    pub fn add(&mut self, tokenizer: &Tokenizer, text: &str) -> Result<()> {
        self.text.add_text(text);
        tokenizer.pre_tokens(text, &mut self.scratch, &mut |pre_token| {
            *self.counts.entry_ref(pre_token).or_default() += 1
        })
    }

    pub fn occurrences(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Returns the tally, without round trips, and how many occurrences encode to a single token.
    pub fn tally(&self, tokenizer: &Tokenizer) -> Result<(Tally, u64)> {
        let (uses, single_tokens) =
            tokenizer.uses(self.counts.iter().map(|(word, count)| (&word[..], *count)))?;
        let tokens = uses.iter().sum();
        Ok((
            Tally {
                tokens,
                histogram: (0..).zip(uses).filter(|(_, uses)| *uses > 0).collect(),
                ..self.text.clone()
            },
            single_tokens,
        ))
    }
}
