//! Encodes a pre-token by taking the longest token that fits, again and again.

use crate::tokenizer::Ids;
use crate::tokenizer::tables::PrefixIndex;

/// Marks an inner token at byte level, where `##` could be text. Its characters stand for no byte.
pub const BYTE_LEVEL_PREFIX: &str = "＃＃";
/// Hugging Face's encoder takes cubic time in a word's length, so byte-level words are cut to this
/// length.
pub const MAX_WORD_BYTES: usize = 512;

/// The model is byte-level: every byte is both a first token and an inner token.
pub struct Model {
    pub first: PrefixIndex,
    pub inner: PrefixIndex,
}

impl Model {
    pub fn encode(&self, pre_token: &[u8], ids: &mut Ids) {
        for mut rest in pre_token.chunks(MAX_WORD_BYTES) {
            let mut tokens = &self.first;
            while let Some((length, id)) = tokens.prefixes_of(rest).next() {
                ids.push(id);
                rest = &rest[length..];
                tokens = &self.inner;
            }
        }
    }
}
