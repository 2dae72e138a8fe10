//! Splitting by Oniguruma, the engine in Hugging Face's Python wheels, so that a custom pattern
//! means the same here as where the tokenizer is used.

use onig::{MatchParam, Region, SearchOptions};

use super::{Span, cut_at};
use crate::error::{Code, Result, excerpt};

pub struct Regex(onig::Regex);

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        onig::Regex::new(pattern).map(Self).map_err(|error| {
            Code::InvalidRequest
                .error(format!("The regex does not compile: {}.", error.description()))
        })
    }

    /// The matches and the gaps between them.
    pub fn split<'a>(&self, text: &str, spans: &'a mut Vec<Span>) -> Result<&'a [Span]> {
        spans.clear();
        let (mut from, mut region) = (0, Region::new());
        while from < text.len() {
            let (options, limits) = (SearchOptions::SEARCH_OPTION_NONE, MatchParam::default());
            // `find_iter` would panic where the engine gives up.
            let found = self.0.search_with_param(
                text,
                from,
                text.len(),
                options,
                Some(&mut region),
                limits,
            );
            let found = found.map_err(|error| {
                Code::InvalidTokenizer.error(format!(
                    "The pre-tokenizer's regex gave up ({}) on the text {:?}. Use a pattern that \
                     backtracks less.",
                    error.description(),
                    excerpt(&text[from..], 60)
                ))
            })?;
            let Some((start, end)) = found.and_then(|_| region.pos(0)) else { break };
            cut_at(spans, start);
            cut_at(spans, end);
            from = if end > start { end } else { text.ceil_char_boundary(end + 1) };
        }
        cut_at(spans, text.len());
        Ok(spans)
    }
}
