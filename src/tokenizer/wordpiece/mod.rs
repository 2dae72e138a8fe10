//! WordPiece is trained as a BPE in which a word's first symbol differs from its inner ones, and
//! it encodes by longest prefix.

mod bert;
mod model;
mod train;

pub use bert::BERT_TOKENS;
pub(super) use bert::{BERT_PREFIX, BertModel, BertWords, MAX_BERT_WORD_CHARS};
pub use model::BYTE_LEVEL_PREFIX;
pub(super) use model::{MAX_WORD_BYTES, Model};
pub(super) use train::{Alphabet, train};
