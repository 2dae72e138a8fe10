//! Cuts text between those pairs of bytes that no token spans. A model that has no pre-tokenizer
//! gives the same ids for the pieces as for the whole, and pieces can be cached.

use super::simd::WINDOW_BYTES;
use super::spans::{Sink, Span};
use crate::error::Result;

pub struct Seams(Box<[bool; 1 << 16]>);

impl Seams {
    /// `is_cut` is asked about the last byte of one character and the first byte of the next.
    pub fn new(is_cut: impl Fn(u8, u8) -> bool) -> Self {
        let pairs = (0..=u16::MAX).map(u16::to_be_bytes);
        let cuts = pairs.map(|[first, second]| second & 0xc0 != 0x80 && is_cut(first, second));
        Self(cuts.collect::<Vec<_>>().try_into().expect("it has that length"))
    }

    pub fn split(&self, text: &str, spans: &mut Vec<Span>, sink: &mut Sink) -> Result<()> {
        let bytes = text.as_bytes();
        spans.resize(WINDOW_BYTES + 1, Span::default());
        let mut start = 0;
        for from in (0..bytes.len()).step_by(WINDOW_BYTES) {
            let end = bytes.len().min(from + WINDOW_BYTES + 1);
            let mut count = 0;
            // Every position is written and only a cut is kept, which saves a branch.
            for (&pair, at) in bytes[from..end].array_windows().zip(from as u32 + 1..) {
                spans[count].end = at;
                count += usize::from(self.0[usize::from(u16::from_be_bytes(pair))]);
            }
            if from + WINDOW_BYTES >= bytes.len() {
                spans[count].end = bytes.len() as u32;
                count += 1;
            }
            for span in &mut spans[..count] {
                span.start = std::mem::replace(&mut start, span.end);
            }
            sink(text, &spans[..count])?;
        }
        Ok(())
    }
}
