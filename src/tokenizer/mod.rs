//! Trains, loads and runs tokenizers.
//!
//! `normalize` and `split` turn text into pre-tokens. `training` counts them and learns a
//! vocabulary, and `encoding` turns them into ids. Both call on the algorithms in `bpe`, `unigram`
//! and `wordpiece`. `import` converts other formats, `files` checks and writes ours, and `adapt`
//! extends or prunes an existing tokenizer.
//!
//! In these modules, "the library" is Hugging Face's `tokenizers` crate, whose ids we must match.
//! "The fast path" is our own encoder, in `fast_path`.

mod adapt;
pub mod alphabet;
mod bpe;
mod encoding;
mod fast_path;
mod files;
mod ids;
mod import;
mod normalize;
mod split;
mod tables;
mod training;
mod unigram;
mod wordpiece;

pub use adapt::{Base, transfer_sources};
pub use bpe::ParityWindow;
pub use encoding::{
    CachedTokenizer, EncodeOptions, Encoder, EncoderKind, Healed, Segmentation, Tokenizer,
    TokenizerCache, loss_warning,
};
pub use files::{
    CONFIG_FILE, EXPORTS, MAX_VOCAB_SIZE, Roles, TOKENIZER_FILE, Token, TokenizerFiles,
    TokenizerInfo, Vocabulary,
};
pub use ids::{IdType, Ids};
pub use import::{
    CONFIG_FILES, MODEL_FILES, TEMPLATE_FOLDER, TokenizerFolder, is_model_file, kept_settings,
};
pub use split::{Normalizer, PreTokenizer, Scratch, Splitter, WIDE_SPACES};
pub use training::{
    Algorithm, CountTable, Counter, Counts, MAX_PRE_TOKEN_BYTES, MAX_TABLE_MEMORY, Method,
    PreTokens, Superword, TableStats, Trained, Trainer, check_special_tokens,
};
pub use wordpiece::BERT_TOKENS;

#[cfg(test)]
mod tests;
