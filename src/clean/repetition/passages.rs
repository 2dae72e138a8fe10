//! Finds every window of `min_bytes` that has occurred before, without a suffix array.
//!
//! Equal windows lie in spans with the same minimizer. A span that is a copy of an earlier one is
//! known by its hash, and is cut whole. Only where a minimizer has different spans, as at the edges
//! of a repeated passage, is their text read again and compared window by window.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::spans::for_each_span;
use super::{Cut, Place, merge_cuts};
use crate::clean::text::script::{is_mark, is_unspaced};
use crate::error::Result;
use crate::shuffle::{MemoryBudget, Sorter};

/// Windows are hashed modulo this prime, since some texts collide modulo any power of two.
const PRIME: u64 = (1 << 61) - 1;
const BASE: u64 = 0x1d8e_4e27_c47d_124f;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    #[serde(with = "postcard::fixint::le")]
    pub minimizer: u64,
    #[serde(with = "postcard::fixint::le")]
    hash: u64,
    pub place: Place,
    length: u32,
}

/// A span with its text, which has been widened to whole characters.
#[derive(Serialize, Deserialize)]
pub struct SpanText {
    pub span: Span,
    text: String,
    /// The span begins this many bytes into `text`.
    start: usize,
}

impl Span {
    /// Calls `visit` with each span of the document with this `number`.
    pub fn for_each(text: &str, number: u64, min_bytes: usize, mut visit: impl FnMut(Self)) {
        for_each_span(text.as_bytes(), min_bytes, |minimizer, windows| {
            let bytes = &text.as_bytes()[windows.start..windows.end - 1 + min_bytes];
            visit(Self {
                // The least of many hashes is small, and would always pick the first partition.
                minimizer: xxh3_64(&minimizer.to_le_bytes()),
                hash: xxh3_64(bytes),
                place: Place { number, offset: windows.start as u32 },
                length: bytes.len() as u32,
            });
        });
    }

    fn bytes(&self) -> Range<u32> {
        self.place.offset..self.place.offset + self.length
    }

    pub fn with_text(self, document: &str) -> SpanText {
        let Range { start, end } = self.bytes();
        let wide_start = document.floor_char_boundary(start as usize);
        let text = &document[wide_start..document.ceil_char_boundary(end as usize)];
        SpanText { span: self, text: text.into(), start: start as usize - wide_start }
    }
}

/// Which windows are deleted.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PassageRule {
    pub min_bytes: usize,
    /// Documents with a lower number lose nothing.
    pub first_own: u64,
}

/// What becomes of a span, once it has been sorted among the others.
pub enum SpanOutcome {
    Cut(u64, Cut),
    /// Its windows must be compared one by one.
    Compare(Span),
}

/// Follows the occurrences of one text, in the order of the corpus.
struct Copies {
    first: Place,
    count: u64,
    /// The first cut waits for the final count.
    first_cut: Option<(u64, Range<u32>)>,
}

impl Copies {
    fn new(first: Place) -> Self {
        Self { first, count: 1, first_cut: None }
    }

    /// A copy that overlaps the first stays, or a text that repeats itself would lose the first
    /// too.
    fn is_apart(&self, place: Place, rule: PassageRule) -> bool {
        place.number != self.first.number
            || (place.offset - self.first.offset) as usize >= rule.min_bytes
    }

    /// Counts a copy that is apart from the first, and returns its cut if that is due.
    fn add(&mut self, place: Place, length: u32, rule: PassageRule) -> Option<(u64, Cut)> {
        self.count += 1;
        let bytes = place.offset..place.offset + length;
        if place.number < rule.first_own {
            return None;
        }
        if self.first_cut.is_none() {
            self.first_cut = Some((place.number, bytes));
            return None;
        }
        Some((place.number, Cut { bytes, count: 0 }))
    }

    fn finish(self) -> Option<(u64, Cut)> {
        self.first_cut.map(|(number, bytes)| (number, Cut { bytes, count: self.count }))
    }
}

impl PassageRule {
    /// Emits what becomes of each span that is not alone with its minimizer. `spans` are sorted.
    pub fn match_spans(
        self,
        spans: impl Iterator<Item = Result<Span>>,
        mut emit: impl FnMut(SpanOutcome) -> Result<()>,
    ) -> Result<()> {
        let cut = |(number, cut)| SpanOutcome::Cut(number, cut);
        let mut last = None::<(Span, Copies)>;
        // A minimizer's first span is compared only if it has a second.
        let mut only = None;
        for span in spans {
            let span = span?;
            let group = last.as_mut().filter(|(last, _)| last.minimizer == span.minimizer);
            let is_new_minimizer = group.is_none();
            match group.filter(|(last, _)| last.hash == span.hash) {
                Some((_, copies)) if copies.is_apart(span.place, self) => {
                    copies.add(span.place, span.length, self).map(cut).map_or(Ok(()), &mut emit)?;
                    continue;
                }
                Some(_) => {}
                None => {
                    let ended = last.replace((span, Copies::new(span.place)));
                    ended.and_then(|(_, it)| it.finish()).map(cut).map_or(Ok(()), &mut emit)?;
                }
            }
            if is_new_minimizer {
                only = Some(span);
            } else {
                let spans = only.take().into_iter().chain([span]);
                spans.map(SpanOutcome::Compare).try_for_each(&mut emit)?;
            }
        }
        last.and_then(|(_, copies)| copies.finish()).map(cut).map_or(Ok(()), emit)
    }

    /// Emits the cuts for the repeated windows of `spans`, which all have the same minimizer.
    pub fn match_windows(
        self,
        spans: impl Iterator<Item = Result<SpanText>>,
        budget: &MemoryBudget,
        mut emit: impl FnMut(u64, Cut) -> Result<()>,
    ) -> Result<()> {
        let mut windows = Sorter::new(budget.divided_by(2), |window: &(u64, Place)| *window);
        for span in spans {
            let SpanText { span, text, start } = span?;
            let bytes = &text.as_bytes()[start..][..span.length as usize];
            for (hash, offset) in self.window_hashes(bytes).zip(span.place.offset..) {
                windows.push((hash, Place { offset, ..span.place }), 0)?;
            }
        }

        let order = |(number, cut): &(u64, Cut)| (*number, cut.bytes.start);
        let mut cuts = Sorter::new(budget.divided_by(2), order);
        let mut last = None::<(u64, Copies)>;
        for window in windows.finish()? {
            let (hash, place) = window?;
            let cut = match last.as_mut().filter(|(last, _)| *last == hash) {
                Some((_, copies)) if !copies.is_apart(place, self) => None,
                Some((_, copies)) => copies.add(place, self.min_bytes as u32, self),
                None => last.replace((hash, Copies::new(place))).and_then(|(_, it)| it.finish()),
            };
            cut.map_or(Ok(()), |cut| cuts.push(cut, 0))?;
        }
        last.and_then(|(_, copies)| copies.finish()).map_or(Ok(()), |cut| cuts.push(cut, 0))?;

        let mut open = None::<(u64, Cut)>;
        for next in cuts.finish()? {
            let next = next?;
            if !open.as_mut().is_some_and(|(number, cut)| *number == next.0 && cut.absorb(&next.1))
            {
                open.replace(next).map_or(Ok(()), |(number, cut)| emit(number, cut))?;
            }
        }
        open.map_or(Ok(()), |(number, cut)| emit(number, cut))
    }

    fn window_hashes(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        let enter = |hash, byte: &u8| multiply_add(hash, BASE, (*byte).into());
        let weight_of_first = (0..self.min_bytes).fold(1, |power, _| multiply_add(power, BASE, 0));
        let first = bytes[..self.min_bytes].iter().fold(0, enter);
        let steps = bytes.iter().zip(&bytes[self.min_bytes..]);
        let later = steps.scan(first, move |hash, (leaving, entering)| {
            let change =
                multiply_add(PRIME - weight_of_first, (*leaving).into(), (*entering).into());
            *hash = multiply_add(*hash, BASE, change);
            Some(*hash)
        });
        [first].into_iter().chain(later)
    }
}

/// Returns `a * b + c` modulo the prime, which all three must be under.
fn multiply_add(a: u64, b: u64, c: u64) -> u64 {
    let sum = u128::from(a) * u128::from(b) + u128::from(c);
    let folded = (sum as u64 & PRIME) + (sum >> 61) as u64;
    if folded >= PRIME { folded - PRIME } else { folded }
}

fn is_between_words(text: &str, at: usize) -> bool {
    let Some((before, after)) = text.split_at_checked(at) else { return false };
    let (Some(last), Some(next)) = (before.chars().next_back(), after.chars().next()) else {
        return true;
    };
    let is_spaced = last.is_whitespace() || next.is_whitespace();
    // Tibetan ends each syllable with a dot or a stroke.
    let is_in_syllable = ('\u{f40}'..='\u{fbc}').contains(&last);
    is_spaced || (!is_in_syllable && (is_unspaced(last) || is_unspaced(next)) && !is_mark(next))
}

/// Merges a document's `cuts`, and narrows them to whole words, so that only repeated bytes go.
pub fn narrow(text: &str, cuts: &mut Vec<Cut>) {
    merge_cuts(cuts);
    cuts.retain_mut(|cut| {
        let mut edges =
            (cut.range().start..=cut.range().end).filter(|at| is_between_words(text, *at));
        let (Some(mut start), Some(mut end)) = (edges.next(), edges.next_back()) else {
            return false;
        };
        // White space stays at the edges, so that the words on the two sides do not fuse.
        if start > 0 {
            start = end - text[start..end].trim_start().len();
        }
        if start > 0 && !text[..start].ends_with('\n') {
            end = start + text[start..end].trim_end().len();
        }
        cut.bytes = start as u32..end as u32;
        start < end
    });
    *cuts = cuts.drain(..).flat_map(|cut| sparing_a_line_end(text, cut)).flatten().collect();
}

/// Splits a cut that would join parts of two lines into one that no document had.
fn sparing_a_line_end(text: &str, cut: Cut) -> [Option<Cut>; 2] {
    let Range { start, end } = cut.range();
    let is_line_end = |next: Option<char>| next.is_none_or(|next| matches!(next, '\n' | '\r'));
    let is_content = |next: &char| !matches!(next, ' ' | '\t');
    let joins = !is_line_end(text[..start].chars().rfind(is_content))
        && !is_line_end(text[end..].chars().find(is_content));
    match text[start..end].rfind('\n').filter(|_| joins) {
        Some(offset) => {
            let at = (start + offset) as u32;
            let rest = Cut { bytes: at + 1..cut.bytes.end, count: 0 };
            [Some(Cut { bytes: cut.bytes.start..at, ..cut }), Some(rest)]
        }
        None => [Some(cut), None],
    }
}
