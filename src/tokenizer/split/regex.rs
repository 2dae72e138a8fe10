//! Splits text with Oniguruma, the engine in Hugging Face's Python wheels, so that a custom pattern
//! means the same here as where the tokenizer is used.

use std::time::Duration;

use onig::{MatchParam, Region, SearchOptions};
use rustix::time::{ClockId, clock_gettime};

use super::spans::{Span, cut_at};
use crate::error::{Code, Error, Result, excerpt};

const MAX_PATTERN_BYTES: usize = 64 << 10;
/// Caps the backtracking of one search, with an allowance for each byte that it may cross.
const MAX_BASE_RETRIES: u64 = 10_000_000;
const MAX_RETRIES_PER_BYTE: u64 = 20;
/// Caps the processor time for one text, with an allowance for each byte. Usual patterns need a
/// hundredth of it.
const MAX_BASE_TIME: Duration = Duration::from_secs(1);
const MAX_TIME_PER_BYTE: Duration = Duration::from_micros(10);

pub struct Regex {
    pattern: String,
    compiled: onig::Regex,
}

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

fn search_limits(bytes: usize) -> MatchParam {
    let limits = MatchParam::default();
    // SAFETY: the pointer is that of `limits`, which is alive. The `onig` crate has no setter for
    // this field.
    unsafe {
        onig_sys::onig_set_retry_limit_in_search_of_match_param(
            limits.as_raw(),
            MAX_BASE_RETRIES + MAX_RETRIES_PER_BYTE * bytes as u64,
        )
    };
    limits
}

fn gave_up(why: &str, text: &str) -> Error {
    Code::InvalidTokenizer.error(format!(
        "The tokenizer's regex gave up ({why}) on the text {:?}. Use a pattern that backtracks \
         less.",
        excerpt(text, 60)
    ))
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        if pattern.len() > MAX_PATTERN_BYTES {
            return Err(Code::InvalidRequest
                .error(format!("A regex may have at most {MAX_PATTERN_BYTES} bytes.")));
        }
        let compiled = onig::Regex::new(pattern).map_err(|error| {
            Code::InvalidRequest
                .error(format!("The regex does not compile: {}.", error.description()))
        })?;
        Ok(Self { pattern: pattern.into(), compiled })
    }

    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    /// Returns the spans of the matches and of the gaps between them.
    pub fn split<'a>(&self, text: &str, spans: &'a mut Vec<Span>) -> Result<&'a [Span]> {
        spans.clear();
        self.for_each_match(text, |start, end| {
            cut_at(spans, start);
            cut_at(spans, end);
        })?;
        cut_at(spans, text.len());
        Ok(spans)
    }

    /// Calls `visit` with the start and end of each match. As in the library, an empty match does
    /// not count where another has just ended.
    pub fn for_each_match(&self, text: &str, mut visit: impl FnMut(usize, usize)) -> Result<()> {
        let mut from = 0;
        let mut last_end = None;
        let mut region = Region::new();
        let mut deadline = None;
        for search in (1u64..).take_while(|_| !text.is_empty()) {
            // Searches that are each within their limit can still add up to quadratic time.
            if search % 32 == 0 {
                let now = processor_time();
                let allowed = MAX_BASE_TIME + MAX_TIME_PER_BYTE * text.len() as u32;
                if now > *deadline.get_or_insert(now + allowed) {
                    return Err(gave_up("out of time", &text[from..]));
                }
            }
            let options = SearchOptions::SEARCH_OPTION_NONE;
            let limits = search_limits(text.len() - from);
            // `find_iter` would panic where the engine gives up.
            let found = self.compiled.search_with_param(
                text,
                from,
                text.len(),
                options,
                Some(&mut region),
                limits,
            );
            let found = found.map_err(|error| gave_up(error.description(), &text[from..]))?;
            let Some((start, end)) = found.and_then(|_| region.pos(0)) else { break };
            if last_end.replace(end) != Some(end) {
                visit(start, end);
            }
            if start == text.len() {
                break;
            }
            from = if end > start { end } else { text.ceil_char_boundary(end + 1) };
        }
        Ok(())
    }
}
