//! Runs a pre-tokenizer, which is a chain of cuts, over a text.

use super::PreTokenizer;
use super::disputed;
use super::pre_tokenizer::DEEPSEEK;
use super::regex::Regex;
use super::seams::Seams;
use super::simd::{self, Grammar, Pattern};
use super::spans::{Sink, Span, cut_at};
use super::superwords::Superwords;
use crate::error::Result;

/// A cut is one step of a pre-tokenizer.
pub enum Cut {
    /// Runs well-known cuts as a vector program, and keeps them for the rare text on which the two
    /// differ.
    Simd(Grammar, Vec<Cut>),
    /// Runs SuperBPE's pattern without a regex engine, and keeps the regex for such text too.
    Superwords(Superwords, Regex),
    Regex(Regex),
    /// Drops the text between the matches.
    Matches(Regex),
    /// Cuts around each digit, or around each run of digits.
    Digits {
        individual: bool,
    },
    /// Puts a space before a text that does not begin with one.
    PrefixSpace,
    Seams(Seams),
    BertRuns {
        isolates_han: bool,
    },
}

impl Cut {
    /// Isolates the matches of `pattern`.
    pub fn pattern(pattern: &str) -> Result<Self> {
        let regex = Regex::new(pattern)?;
        Ok(match (Grammar::of(pattern), Superwords::of(pattern)) {
            (Some(grammar), _) => Self::Simd(grammar, vec![Self::Regex(regex)]),
            (_, Some(superwords)) => Self::Superwords(superwords, regex),
            _ => Self::Regex(regex),
        })
    }

    /// Keeps only the matches of `pattern`.
    pub fn matches(pattern: &str) -> Result<Self> {
        match Grammar::of(pattern) {
            Some(_) => Self::pattern(pattern),
            None => Regex::new(pattern).map(Self::Matches),
        }
    }

    fn split(&self, text: &str, scratch: &mut Level, sink: &mut Sink) -> Result<()> {
        let Level { simd, spans, text: buffer, exact } = scratch;
        match self {
            Self::Simd(grammar, cuts) => {
                simd::windows(text).try_for_each(|window| match grammar.split(window, simd) {
                    Some(spans) => sink(window, spans),
                    None => exact.split(cuts, window, sink),
                })
            }
            Self::Superwords(superwords, _) if !disputed::occur_in(text) => {
                superwords.split(text, spans, sink)
            }
            Self::Regex(regex) | Self::Superwords(_, regex) => {
                sink(text, regex.split(text, spans)?)
            }
            Self::Matches(regex) => {
                spans.clear();
                regex.for_each_match(text, |start, end| {
                    spans.extend((start < end).then(|| Span::new(start as u32, end as u32)))
                })?;
                sink(text, spans)
            }
            Self::Digits { individual } => sink(text, digits(text, *individual, spans)),
            Self::PrefixSpace => {
                buffer.clear();
                buffer.extend([if text.starts_with(' ') { "" } else { " " }, text]);
                sink(buffer, &[Span::new(0, buffer.len() as u32)])
            }
            Self::Seams(seams) => seams.split(text, spans, sink),
            Self::BertRuns { isolates_han } => simd::windows(text)
                .try_for_each(|window| sink(window, simd::bert_runs(window, *isolates_han, simd))),
        }
    }
}

/// Returns the one grammar that does the work of several cuts, if there is one.
fn fused(cuts: &[Cut]) -> Option<Grammar> {
    // DeepSeek's files have line ends in a pattern where others have their escapes.
    let regex = |cut: &Cut| match cut {
        Cut::Regex(regex) => regex.pattern().replace('\r', r"\r").replace('\n', r"\n"),
        _ => String::new(),
    };
    match cuts {
        [Cut::Digits { individual: true }, Cut::Simd(grammar, _)]
            if grammar.pattern == Pattern::Gpt2 =>
        {
            Some(Grammar { pattern: Pattern::Gpt2SingleDigits, ..*grammar })
        }
        _ if cuts.iter().map(regex).eq(DEEPSEEK) => {
            Some(Grammar { pattern: Pattern::DeepSeek, keeps_marks: false })
        }
        _ => None,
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
    text: String,
    /// Serves the cuts behind a vector program.
    exact: Scratch,
}

impl Scratch {
    fn split(&mut self, cuts: &[Cut], text: &str, sink: &mut Sink) -> Result<()> {
        self.0.resize_with(cuts.len(), Level::default);
        split_chain(cuts, text, &mut self.0, sink)
    }
}

impl Splitter {
    pub fn new(pre_tokenizer: &PreTokenizer) -> Result<Self> {
        let cut = pre_tokenizer.pattern().map(Cut::pattern).transpose()?;
        Ok(Self::chain(cut.into_iter().collect()))
    }

    pub fn chain(cuts: Vec<Cut>) -> Self {
        match fused(&cuts) {
            Some(grammar) => Self { cuts: vec![Cut::Simd(grammar, cuts)] },
            None => Self { cuts },
        }
    }

    /// Returns whether every text goes through the regex engine, which is slow.
    pub fn needs_regex(&self) -> bool {
        self.cuts.iter().any(|cut| matches!(cut, Cut::Regex(_) | Cut::Matches(_)))
    }

    pub fn drops_text(&self) -> bool {
        self.cuts.iter().any(|cut| matches!(cut, Cut::Matches(_)))
    }

    pub fn adds_space(&self) -> bool {
        self.cuts.iter().any(|cut| matches!(cut, Cut::PrefixSpace))
    }

    /// Hands the pre-tokens of `text`, which is under 4 GiB, to `sink` in order.
    pub fn split(&self, text: &str, scratch: &mut Scratch, sink: &mut Sink) -> Result<()> {
        assert!(u32::try_from(text.len()).is_ok(), "spans are 32-bit");
        if text.is_empty() {
            return Ok(());
        }
        scratch.split(&self.cuts, text, sink)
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
