//! The well-known patterns as `bitcannon`'s vector programs. Only this file calls that crate.

use bitcannon::classify::{classify, in_mask, mask};

use super::disputed;
use super::pre_tokenizer::{GPT2, GPT4, O200K, PUNCT, QWEN};
use super::spans::{Span, cut_at};

/// A window is small enough that its tags and spans stay in the processor's cache.
const WINDOW_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Grammar {
    Gpt2,
    Gpt4,
    O200k,
    Punct,
    Qwen,
}

#[derive(Default)]
pub struct Scratch {
    tags: Vec<u8>,
    bitmaps: Vec<u64>,
    spans: Vec<Span>,
    refined: Vec<Span>,
}

impl Grammar {
    pub fn of(pattern: &str) -> Option<Self> {
        match pattern {
            GPT2 => Some(Self::Gpt2),
            GPT4 => Some(Self::Gpt4),
            O200K => Some(Self::O200k),
            PUNCT => Some(Self::Punct),
            QWEN => Some(Self::Qwen),
            _ => None,
        }
    }

    /// Returns the pre-tokens of `text`, or `None` if the regex must decide.
    pub fn split<'a>(self, text: &str, scratch: &'a mut Scratch) -> Option<&'a [Span]> {
        if disputed::occur_in(text) {
            return None;
        }
        let text = text.as_bytes();
        let words = text.len().div_ceil(64);
        let Scratch { tags, bitmaps, spans, refined } = scratch;
        if tags.len() < text.len() {
            tags.resize(text.len(), 0);
            bitmaps.resize(4 * words, 0);
            spans.resize(text.len(), Span::default());
        }
        let tags = &mut tags[..text.len()];
        let (starts, rest) = bitmaps.split_at_mut(words);
        let (flags, later) = rest.split_at_mut(words);
        classify(text, tags);
        let count = match self {
            Self::Gpt2 => bitcannon::bitcannon_byte_level(text, tags, starts, flags, spans),
            Self::Gpt4 | Self::Punct => {
                bitcannon::bitcannon_cl100k(text, tags, starts, flags, spans)
            }
            Self::Qwen => bitcannon::bitcannon_qwen(text, tags, starts, flags, spans),
            Self::O200k => bitcannon::bitcannon_o200k(text, tags, starts, flags, later, spans),
        };
        if self == Self::Punct {
            detach_symbols(text, tags, &spans[..count], refined);
            return Some(refined);
        }
        Some(&spans[..count])
    }
}

/// Turns GPT-4's pre-tokens into `punct`'s: only a space may lead a word, and there are no
/// contractions, so the two halves of `'say` rejoin as `say`.
fn detach_symbols(text: &[u8], tags: &[u8], gpt4: &[Span], punct: &mut Vec<Span>) {
    let letter = |position: usize| in_mask(tags[position], mask::LETTER);
    punct.clear();
    let mut after_word = false;
    for span in gpt4 {
        let start = span.start as usize;
        let second = start + bitcannon::classify::char_len(text[start]);
        if !(after_word && letter(start)) {
            cut_at(punct, start);
        }
        let has_leading_char = !letter(start) && second < span.end as usize && letter(second);
        if has_leading_char && text[start] != b' ' {
            cut_at(punct, second);
        }
        after_word = has_leading_char || letter(start);
    }
    cut_at(punct, text.len());
}

/// Cuts `text` before a space that follows a visible character. Every grammar cuts there, and
/// none looks across, so the windows can be split one by one.
pub fn windows(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let tail = text.as_bytes().get(WINDOW_BYTES..).unwrap_or_default();
        let end = memchr::memchr_iter(b' ', tail)
            .map(|offset| WINDOW_BYTES + offset)
            .find(|&space| !text[..space].ends_with(char::is_whitespace));
        let window;
        (window, text) = text.split_at(end.unwrap_or(text.len()));
        (!window.is_empty()).then_some(window)
    })
}
