//! The pre-tokenizers that a tokenizer can be trained with, and their patterns.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub const GPT2: &str =
    r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
pub const GPT4: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}",
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
pub const O200K: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?",
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
pub const PUNCT: &str = r" ?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+";
/// Qwen's files use GPT-4's pattern with single digits.
pub const QWEN: &str = concat!(
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}",
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
/// Mistral's files use `o200k`'s pattern with single digits and no contractions.
pub const TEKKEN: &str = concat!(
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+",
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*",
    r"|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+",
);
/// These take linear time, match all of any text, and every regex engine reads them alike.
pub const WELL_KNOWN: [&str; 6] = [GPT2, GPT4, O200K, PUNCT, QWEN, TEKKEN];
/// DeepSeek's files cut by these three, one after the other.
pub const DEEPSEEK: [&str; 3] = [
    r"\p{N}{1,3}",
    "[\u{4e00}-\u{9fa5}\u{3040}-\u{309f}\u{30a0}-\u{30ff}]+",
    concat!(
        r##"[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"##,
        r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
    ),
];

/// Returns `pattern` with its runs of letters going on through marks, such as vowel signs, or
/// `None` if it has no run that stops at them. Text without a mark after a letter is cut as before.
pub fn keeping_marks(pattern: &str) -> Option<String> {
    const LETTERS: &str = r"\p{L}+";
    pattern.contains(LETTERS).then(|| pattern.replace(LETTERS, r"\p{L}[\p{L}\p{M}]*"))
}

/// The rule that cuts text into pre-tokens, such as words. No token spans two pre-tokens.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum PreTokenizer {
    /// Cuts text into words, runs of digits and runs of symbols, each with its leading space.
    Gpt2,
    /// Cuts like `gpt2`, but digits go in groups of up to three and any one symbol may begin a
    /// word.
    #[default]
    Gpt4,
    /// Cuts like `gpt4`, and also where lower case turns to upper case within a word.
    O200k,
    /// Cuts like `gpt4`, but a symbol is never part of a word.
    Punct,
    /// Leaves the text uncut.
    Identity,
    /// Cuts text into words and single punctuation marks, and drops the spaces. It is only for
    /// WordPiece, whose alphabet is then characters and `[UNK]` instead of bytes.
    Bert,
    /// Cuts by a regular expression in Oniguruma's syntax. Each match is a pre-token, and so is
    /// each gap between matches.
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
