//! WordPiece: trained as BPE in which a word's first symbol differs from its inner ones, and encoded
//! by longest prefix.

mod bert;
mod train;

pub(super) use bert::BertWords;
pub(super) use train::{Alphabet, train};

use super::Ids;
use super::prefixes::Prefixes;

/// Marks an inner token at byte level, where `##` could be text. Its characters stand for no byte.
pub const BYTE_LEVEL_PREFIX: &str = "＃＃";
/// Hugging Face's encoder takes cubic time in a word's length, so at byte level words are cut to this.
pub const LONGEST_WORD: usize = 512;

pub const BERT_PREFIX: &str = "##";
/// BERT makes a longer word `[UNK]`.
pub const BERT_LONGEST_WORD: usize = 100;
pub const BERT_TOKENS: [(&str, &str); 5] = [
    ("pad_token", "[PAD]"),
    ("unk_token", "[UNK]"),
    ("cls_token", "[CLS]"),
    ("sep_token", "[SEP]"),
    ("mask_token", "[MASK]"),
];

/// A byte-level model, in which every byte is a token in both places.
pub struct Model {
    pub(super) first: Prefixes,
    pub(super) inner: Prefixes,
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
