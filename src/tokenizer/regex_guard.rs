//! Bounds the cost of a file's regexes where the `tokenizers` crate runs them, which sets no bound itself.

use serde_json::Value;

use super::pre_tokenizer::{GPT2, GPT4, O200K, PUNCT, QWEN};
use super::split::Regex;
use crate::error::{Code, Result};

const MOST_PATTERNS: usize = 64;

pub struct RegexGuard(Vec<Regex>);

impl RegexGuard {
    /// For the patterns anywhere in `parts` of a file, the well-known ones aside.
    pub fn new<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Result<Self> {
        let (mut open, mut patterns) = (Vec::from_iter(parts), Vec::new());
        while let Some(part) = open.pop() {
            patterns.extend(
                part["Regex"]
                    .as_str()
                    .filter(|pattern| ![GPT2, GPT4, O200K, PUNCT, QWEN].contains(pattern)),
            );
            open.extend(part.as_array().into_iter().flatten());
            open.extend(part.as_object().into_iter().flat_map(|members| members.values()));
        }
        if patterns.len() > MOST_PATTERNS {
            return Err(Code::InvalidTokenizer
                .error(format!("A tokenizer may have {MOST_PATTERNS} regexes.")));
        }
        let compiled: Result<_> = patterns.into_iter().map(Regex::new).collect();
        compiled.map(Self).map_err(|error| Code::InvalidTokenizer.error(error))
    }

    /// Runs each on `text` under our own limits first.
    pub fn check(&self, text: &str) -> Result<()> {
        self.0.iter().try_for_each(|regex| regex.split(text, &mut Vec::new()).map(drop))
    }
}
