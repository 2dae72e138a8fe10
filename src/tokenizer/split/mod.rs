//! Cuts text into pre-tokens, exactly as the `tokenizers` library does.

mod disputed;
mod normalizer;
mod pre_tokenizer;
mod regex;
mod seams;
mod simd;
mod spans;
mod splitter;
mod superwords;
mod wide_spaces;

pub use self::normalizer::Normalizer;
pub use self::pre_tokenizer::PreTokenizer;
pub(super) use self::pre_tokenizer::{GPT2, GPT4, O200K, QWEN, TEKKEN, WELL_KNOWN, keeping_marks};
pub(super) use self::regex::Regex;
pub(super) use self::seams::Seams;
pub(super) use self::spans::{Sink, Span};
pub(super) use self::splitter::Cut;
pub use self::splitter::{Scratch, Splitter};
pub(super) use self::superwords::Superwords;
pub use self::wide_spaces::WIDE_SPACES;

#[cfg(test)]
mod tests;
