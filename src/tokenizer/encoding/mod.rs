//! Loads a tokenizer, and turns text into ids and ids back into text.

mod cutter;
mod encoder;
mod heal;
mod loss;
mod memory;
mod options;
mod reach;
mod segmenter;
mod speed;
mod tokenizer;
mod tokenizer_cache;

pub use encoder::Encoder;
pub use heal::Healed;
pub use loss::loss_warning;
pub use options::{EncodeOptions, Segmentation};
pub use speed::EncoderKind;
pub use tokenizer::Tokenizer;
pub use tokenizer_cache::{CachedTokenizer, TokenizerCache};
