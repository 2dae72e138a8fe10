//! Runs a pre-tokenizer, which is a chain of cuts, over a text.

use super::PreTokenizer;
use super::regex::Regex;
use super::simd::{self, Grammar};
use super::spans::{Sink, Span, cut_at};
use crate::error::Result;

/// A cut is one step of a pre-tokenizer.
pub enum Cut {
    /// Runs a well-known pattern as a vector program, and keeps its regex for the rare text on
    /// which the two differ.
    Simd(Grammar, Regex),
    Regex(Regex),
    /// Cuts around each digit, or around each run of digits.
    Digits {
        individual: bool,
    },
}

impl Cut {
    /// Isolates the matches of `pattern`.
    pub fn pattern(pattern: &str) -> Result<Self> {
        let regex = Regex::new(pattern)?;
        Ok(match Grammar::of(pattern) {
            Some(grammar) => Self::Simd(grammar, regex),
            None => Self::Regex(regex),
        })
    }

    fn split(&self, text: &str, scratch: &mut Level, sink: &mut Sink) -> Result<()> {
        match self {
            Self::Simd(grammar, regex) => simd::windows(text).try_for_each(|window| match grammar
                .split(window, &mut scratch.simd)
            {
                Some(spans) => sink(window, spans),
                None => sink(window, regex.split(window, &mut scratch.spans)?),
            }),
            Self::Regex(regex) => sink(text, regex.split(text, &mut scratch.spans)?),
            Self::Digits { individual } => {
                sink(text, digits(text, *individual, &mut scratch.spans))
            }
        }
    }
}

/// Applies a chain of cuts, each to the pieces of the one before. An empty chain cuts nothing.
pub struct Splitter {
    cuts: Vec<Cut>,
}

/// Holds the buffers that one thread reuses from text to text.
#[derive(Default)]
pub struct Scratch(Vec<Level>);

#[derive(Default)]
struct Level {
    simd: simd::Scratch,
    spans: Vec<Span>,
}

impl Splitter {
    pub fn new(pre_tokenizer: &PreTokenizer) -> Result<Self> {
        let cut = pre_tokenizer.pattern().map(Cut::pattern).transpose()?;
        Ok(Self::chain(cut.into_iter().collect()))
    }

    pub fn chain(cuts: Vec<Cut>) -> Self {
        Self { cuts }
    }

    /// Hands the pre-tokens of `text`, which is under 4 GiB, to `sink` in order.
    pub fn split(&self, text: &str, scratch: &mut Scratch, sink: &mut Sink) -> Result<()> {
        assert!(u32::try_from(text.len()).is_ok(), "spans are 32-bit");
        if text.is_empty() {
            return Ok(());
        }
        scratch.0.resize_with(self.cuts.len(), Level::default);
        split_chain(&self.cuts, text, &mut scratch.0, sink)
    }
}

fn split_chain(cuts: &[Cut], text: &str, levels: &mut [Level], sink: &mut Sink) -> Result<()> {
    match (cuts, levels) {
        ([last], [level]) => last.split(text, level, sink),
        ([first, cuts @ ..], [level, levels @ ..]) => {
            first.split(text, level, &mut |text, spans| {
                spans
                    .iter()
                    .try_for_each(|span| split_chain(cuts, &text[span.range()], levels, sink))
            })
        }
        _ => sink(text, &[Span::new(0, text.len() as u32)]),
    }
}

fn digits<'a>(text: &str, individual: bool, spans: &'a mut Vec<Span>) -> &'a [Span] {
    spans.clear();
    let mut after_digit = false;
    for (position, c) in text.char_indices() {
        let digit = c.is_numeric();
        if digit != after_digit || (digit && individual) {
            cut_at(spans, position);
        }
        after_digit = digit;
    }
    cut_at(spans, text.len());
    spans
}
