//! Gives the models of the three algorithms one interface.

use crate::tokenizer::{Ids, bpe, unigram, wordpiece};

/// Turns a pre-token into ids.
pub enum Model {
    Bpe(Box<bpe::Model>),
    Unigram(unigram::Model),
    CharacterUnigram(unigram::CharacterModel),
    Wordpiece(wordpiece::Model),
    Bert(Box<wordpiece::BertModel>),
}

impl Model {
    /// Returns the length of the pieces into which a longer pre-token is cut.
    pub fn max_word_bytes(&self) -> usize {
        if matches!(self, Self::Wordpiece(_)) { wordpiece::MAX_WORD_BYTES } else { usize::MAX }
    }

    /// Appends the ids of each pre-token to `ids`, and then calls `ended`. BPE is quicker on many
    /// at once.
    pub fn encode_all<'a>(
        &self,
        pre_tokens: impl Iterator<Item = &'a [u8]>,
        ids: &mut Ids,
        mut ended: impl FnMut(&Ids),
    ) {
        let text = |bytes| str::from_utf8(bytes).expect("pre-tokens are whole characters");
        match self {
            Self::Bpe(model) => model.encode_all(pre_tokens, ids, ended),
            Self::CharacterUnigram(model) => model.encode_all(pre_tokens.map(text), ids, ended),
            Self::Bert(model) => model.encode_all(pre_tokens.map(text), ids, ended),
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
