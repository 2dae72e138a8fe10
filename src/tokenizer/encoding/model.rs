//! Gives the models of the three algorithms one interface for the fast path.

use crate::tokenizer::{Ids, bpe, unigram, wordpiece};

/// Turns a pre-token into ids.
pub enum Model {
    Bpe(Box<bpe::Model>),
    Unigram(unigram::Model),
    Wordpiece(wordpiece::Model),
}

impl Model {
    /// A longer pre-token is cut into pieces of this many bytes.
    pub fn longest_word(&self) -> usize {
        if matches!(self, Self::Wordpiece(_)) { wordpiece::LONGEST_WORD } else { usize::MAX }
    }

    /// Appends the ids of each pre-token to `ids`, and then calls `ended`. BPE is quicker on many at once.
    pub fn encode_all<'a>(
        &self,
        pre_tokens: impl Iterator<Item = &'a [u8]>,
        ids: &mut Ids,
        mut ended: impl FnMut(&Ids),
    ) {
        match self {
            Self::Bpe(model) => model.encode_all(pre_tokens, ids, ended),
            Self::Unigram(model) => pre_tokens.for_each(|pre_token| {
                model.encode(pre_token, ids);
                ended(ids);
            }),
            Self::Wordpiece(model) => pre_tokens.for_each(|pre_token| {
                model.encode(pre_token, ids);
                ended(ids);
            }),
        }
    }
}
