//! Estimates the memory that a tokenizer takes, and that encoding a text takes.

use super::{EncodeOptions, Tokenizer};
use crate::memory::TextCost;

impl Tokenizer {
    /// The library keeps an alignment for each byte, and several strings for each token.
    pub const COST_WITH_OFFSETS: TextCost = TextCost::new(120, 330);
    const COST_IN_LIBRARY: TextCost = TextCost::new(90, 200);
    /// The library only normalizes the text and finds the added tokens.
    const COST_OF_EXTRACTING: TextCost = TextCost::new(60, 12);
    const COST_OF_STREAMING: TextCost = TextCost::new(4, 12);

    /// Returns the memory that the file `json` takes once the library has loaded it too.
    pub fn memory_when_loaded(json: &[u8]) -> u64 {
        // Unigram's trie has a hash table in each node.
        let is_unigram = memchr::memmem::find(json, b"\"unk_id\"").is_some();
        json.len() as u64 * if is_unigram { 128 } else { 32 }
    }

    /// Returns the most that [`Self::memory_cost`] gives for any text.
    pub fn worst_memory_cost(&self, options: EncodeOptions) -> TextCost {
        match self.is_fast() && !options.add_special_tokens {
            true => Self::COST_OF_EXTRACTING,
            false => Self::COST_IN_LIBRARY,
        }
    }

    pub fn memory_cost(&self, text: &str, options: EncodeOptions) -> TextCost {
        match self.streams(text, options) {
            true => Self::COST_OF_STREAMING,
            false => self.worst_memory_cost(options),
        }
    }
}
