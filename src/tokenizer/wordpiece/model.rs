//! Encodes a pre-token by taking the longest token that fits, again and again.

use crate::tokenizer::Ids;
use crate::tokenizer::tables::Prefixes;

/// Marks an inner token at byte level, where `##` could be text. Its characters stand for no byte.
pub const BYTE_LEVEL_PREFIX: &str = "＃＃";
/// Hugging Face's encoder takes cubic time in a word's length, so at byte level words are cut to this.
pub const LONGEST_WORD: usize = 512;

/// A byte-level model, in which every byte is a token in both places.
pub struct Model {
    pub first: Prefixes,
    pub inner: Prefixes,
}

impl Model {
    pub fn encode(&self, pre_token: &[u8], ids: &mut Ids) {
        for mut rest in pre_token.chunks(LONGEST_WORD) {
            let mut tokens = &self.first;
            while let Some((length, id)) = tokens.of(rest).next() {
                ids.push(id);
                (rest, tokens) = (&rest[length..], &self.inner);
            }
        }
    }
}
