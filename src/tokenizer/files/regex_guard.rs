//! Bounds the cost of a file's regexes where the `tokenizers` crate runs them, which sets no bound
//! itself.

use serde_json::Value;

use super::schema::File;
use crate::error::{Code, Result};
use crate::tokenizer::split::{Regex, Superwords, WELL_KNOWN};

const MAX_PATTERNS: usize = 64;

pub struct RegexGuards {
    pub normalizer: RegexGuard,
    pub pre_tokenizer: RegexGuard,
    pub decoder: RegexGuard,
}

impl RegexGuards {
    pub fn new(file: &File) -> Result<Self> {
        Ok(Self {
            normalizer: RegexGuard::new(file.normalizer.as_ref().unwrap_or_default())?,
            pre_tokenizer: RegexGuard::new(&file.pre_tokenizer)?,
            decoder: RegexGuard::new(&file.decoder)?,
        })
    }
}

pub struct RegexGuard(Vec<Regex>);

impl RegexGuard {
    /// Compiles the patterns anywhere in `part` of a file, except the well-known ones.
    fn new(part: &Value) -> Result<Self> {
        let mut open = vec![part];
        let mut patterns = Vec::new();
        while let Some(part) = open.pop() {
            let is_known = |it: &&str| WELL_KNOWN.contains(it) || Superwords::of(it).is_some();
            patterns.extend(part["Regex"].as_str().filter(|pattern| !is_known(pattern)));
            open.extend(part.as_array().into_iter().flatten());
            open.extend(part.as_object().into_iter().flat_map(|members| members.values()));
        }
        if patterns.len() > MAX_PATTERNS {
            return Err(Code::InvalidTokenizer.error(format!(
                "Each part of a tokenizer may have at most {MAX_PATTERNS} regexes."
            )));
        }
        let compiled: Result<_> = patterns.into_iter().map(Regex::new).collect();
        compiled.map(Self).map_err(|error| Code::InvalidTokenizer.error(error))
    }

    /// Runs each pattern on `text` under our own limits, before the library runs it under none.
    pub fn check<T: AsRef<str>>(&self, text: impl FnOnce() -> Result<T>) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let text = text()?;
        self.0.iter().try_for_each(|regex| regex.split(text.as_ref(), &mut Vec::new()).map(drop))
    }
}
