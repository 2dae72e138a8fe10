//! Training, loading and running tokenizers.

mod adapt;
pub mod alphabet;
mod bpe;
mod cache;
mod counter;
mod counts;
mod encoder;
mod export;
mod fast_file;
mod files;
mod heal;
mod ids;
mod key;
mod library;
mod loaded;
mod memory;
mod normalizer;
mod pre_tokenizer;
mod prefixes;
mod recent;
mod regex_guard;
mod save;
mod schema;
mod segment;
mod split;
mod trainer;
mod unigram;
mod vocabulary;
mod wordpiece;

pub use adapt::{Base, transfer_sources};
pub use counter::{Counter, MAX_PRE_TOKEN_BYTES};
pub use counts::{Counts, max_thinning, merge_runs};
pub use encoder::{EncodeOptions, Encoder};
pub use export::EXPORTS;
pub use files::{CONFIG_FILE, Roles, TOKENIZER_FILE, TokenizerFiles, TokenizerInfo};
pub use heal::Healed;
pub use ids::{IdType, Ids};
pub use loaded::Tokenizer;
pub use normalizer::Normalizer;
pub use pre_tokenizer::PreTokenizer;
pub use recent::LoadedTokenizers;
pub use segment::Segmentation;
pub use split::{Scratch, Splitter};
pub use trainer::{Algorithm, PreTokens, Trained, Trainer};
pub use vocabulary::{Token, Vocabulary};
pub use wordpiece::{BERT_TOKENS, BYTE_LEVEL_PREFIX};

/// The most tokens that a vocabulary may have. Tables with an entry for each id rely on it.
pub const MAX_VOCAB_SIZE: usize = 1 << 22;
/// The most bytes of distinct pre-tokens that a trainer takes.
pub const MAX_TABLE_BYTES: usize = bpe::MAX_CELLS;

#[cfg(test)]
mod tests;
