//! The pre-tokenizers that a tokenizer can be trained with, and their patterns.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const GPT2: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
pub const GPT4: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
pub const O200K: &str = r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+(?i:'s|'t|'re|'ve|'m|'ll|'d)?|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*(?i:'s|'t|'re|'ve|'m|'ll|'d)?|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+";
pub const PUNCT: &str = r" ?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// GPT-4's pattern with single digits, which Qwen's files hold.
pub const QWEN: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// These take linear time, and every regex engine reads them alike.
pub const WELL_KNOWN: [&str; 5] = [GPT2, GPT4, O200K, PUNCT, QWEN];

/// How text is cut into pre-tokens. No token crosses a cut.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PreTokenizer {
    /// Words, runs of digits and runs of symbols, each with its leading space.
    Gpt2,
    /// Like `gpt2`, but digits go in threes and any one symbol may lead a word.
    #[default]
    Gpt4,
    /// Like `gpt4`, but words are also cut where lower case turns to upper.
    O200k,
    /// Like `gpt4`, but symbols never join a word.
    Punct,
    /// No cuts.
    Identity,
    /// Words and single punctuation marks, without their spaces. Only for WordPiece, which then has characters and `[UNK]` in place of bytes.
    Bert,
    /// An Oniguruma pattern. Each match is a pre-token, and so is each gap between matches.
    Regex(String),
}

impl PreTokenizer {
    pub fn pattern(&self) -> Option<&str> {
        match self {
            Self::Gpt2 => Some(GPT2),
            Self::Gpt4 => Some(GPT4),
            Self::O200k => Some(O200K),
            Self::Punct => Some(PUNCT),
            Self::Identity | Self::Bert => None,
            Self::Regex(pattern) => Some(pattern),
        }
    }
}
