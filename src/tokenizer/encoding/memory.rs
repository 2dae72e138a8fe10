//! Estimates the memory that a tokenizer takes, and that encoding a text takes.

use super::{EncodeOptions, Tokenizer};
use crate::memory::TextCost;

impl Tokenizer {
    /// The library keeps an alignment for each byte, and several strings for each token.
    pub const COST_WITH_OFFSETS: TextCost = TextCost::new(120, 330);
    const COST_IN_LIBRARY: TextCost = TextCost::new(90, 200);
    /// A model of characters may keep a score for each byte of a word, and a word has no limit.
    const COST_OF_CHARACTERS: TextCost = TextCost::new(24, 12);
    /// Following `sentencepiece` also takes a list of all the tokens in a word.
    const COST_AS_SENTENCEPIECE: TextCost = TextCost::new(96, 12);
    const COST_OF_STREAMING: TextCost = TextCost::new(4, 12);

    /// Returns the memory that the file `json` takes once the library has loaded it too.
    pub fn memory_when_loaded(json: &[u8]) -> u64 {
        // Unigram's trie has a hash table in each node.
        let is_unigram = memchr::memmem::find(json, b"\"unk_id\"").is_some();
        json.len() as u64 * if is_unigram { 128 } else { 32 }
    }

    pub fn memory_cost(&self, options: EncodeOptions) -> TextCost {
        match self.fast_path_for(options) {
            Some(fast) if fast.as_sentencepiece => Self::COST_AS_SENTENCEPIECE,
            Some(fast) if !fast.is_byte_level || options.is_varied() => Self::COST_OF_CHARACTERS,
            Some(_) => Self::COST_OF_STREAMING,
            None => Self::COST_IN_LIBRARY,
        }
    }
}
