//! Text as its distinct pre-tokens, on which many tokenizers that cut alike are quickly measured.

use hashbrown::HashMap;

use super::Tally;
use crate::error::Result;
use crate::tokenizer::{Ids, Scratch, Tokenizer};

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
        let (mut ids, mut uses, mut whole) =
            (Ids::new(tokenizer.id_type()), vec![0; tokenizer.id_limit()], 0);
        for (pre_token, count) in &self.counts {
            ids.clear();
            tokenizer.encode_pre_token(pre_token, &mut ids)?;
            ids.width().for_each(ids.as_bytes(), |id| uses[id as usize] += count);
            whole += if ids.len() == 1 { *count } else { 0 };
        }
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
