//! Text as its distinct pre-tokens, on which many tokenizers that cut alike are quickly measured.

use hashbrown::HashMap;

use super::Tally;
use crate::error::Result;
use crate::tokenizer::{Scratch, Tokenizer};

#[derive(Default)]
pub struct PreTokenTable {
    counts: HashMap<Vec<u8>, u64>,
    /// All but the tokens.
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

    /// The tally, without round trips, and how many of the occurrences are one token.
    pub fn tally(&self, tokenizer: &Tokenizer) -> Result<(Tally, u64)> {
        let (uses, whole) =
            tokenizer.uses(self.counts.iter().map(|(word, count)| (&word[..], *count)))?;
        let tokens = uses.iter().sum();
        Ok((
            Tally {
                tokens,
                histogram: (0..).zip(uses).filter(|(_, uses)| *uses > 0).collect(),
                ..self.text
            },
            whole,
        ))
    }
}
