//! The byte ranges in which every splitter reports its pre-tokens.

pub use bitcannon::Span;

use crate::error::Result;

/// Receives a piece of text and the spans of the pre-tokens in it.
pub type Sink<'a> = dyn FnMut(&str, &[Span]) -> Result<()> + 'a;

/// Ends a span at `position`, unless that would make an empty one.
pub fn cut_at(spans: &mut Vec<Span>, position: usize) {
    let start = spans.last().map_or(0, |span| span.end);
    if position as u32 > start {
        spans.push(Span::new(start, position as u32));
    }
}
