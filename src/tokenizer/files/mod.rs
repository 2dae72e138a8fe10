//! Reads, checks and writes `tokenizer.json` and the files that go with it.

pub(super) mod byte_level;
mod export;
pub(super) mod hf_wrapper;
mod regex_guard;
mod roles;
pub(super) mod schema;
mod stored;
mod vocabulary;

pub use export::EXPORTS;
pub(super) use regex_guard::RegexGuards;
pub use roles::{CONFIG_FILE, Roles};
pub use stored::{TOKENIZER_FILE, TokenizerFiles, TokenizerInfo};
pub(super) use vocabulary::fallback_byte;
pub use vocabulary::{MAX_VOCAB_SIZE, Token, Vocabulary};
