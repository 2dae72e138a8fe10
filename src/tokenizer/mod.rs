//! Training, loading and running tokenizers.

pub mod alphabet;
pub mod bpe;
mod count;
mod encode;
mod files;
mod ids;
mod key;
mod library;
mod loaded;
mod memory;
mod pre_tokenizer;
mod split;

pub use count::{Counter, Counts, LONGEST_PRE_TOKEN};
pub use encode::{EncodeOptions, Encoder, Tokenizer};
pub use files::{CONFIG_FILE, Roles, TOKENIZER_FILE, TokenizerFiles, TokenizerInfo};
pub use ids::{IdType, Ids};
pub use loaded::LoadedTokenizers;
pub use pre_tokenizer::PreTokenizer;
pub use split::Splitter;

/// The most tokens that a vocabulary may have. Tables with an entry for each id rely on it.
pub const LARGEST_VOCABULARY: usize = 1 << 22;
