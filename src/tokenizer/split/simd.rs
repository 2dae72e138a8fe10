//! The well-known patterns as `bitcannon`'s vector programs. Only this file calls that crate.

use bitcannon::classes::class_runs_into;
use bitcannon::classify::{Atom, char_len, classify, in_mask, mask};

use super::disputed;
use super::pre_tokenizer::{GPT2, GPT4, O200K, PUNCT, QWEN, TEKKEN, keeping_marks};
use super::spans::{Span, cut_at};

/// A window is small enough that its tags and spans stay in the processor's cache.
pub const WINDOW_BYTES: usize = 16 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Gpt2,
    /// Cuts around each digit, and then as GPT-2 does.
    Gpt2SingleDigits,
    Gpt4,
    O200k,
    Punct,
    Qwen,
    Tekken,
    DeepSeek,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Grammar {
    pub pattern: Pattern,
    /// The pattern has been through [`keeping_marks`].
    pub keeps_marks: bool,
}

#[derive(Default)]
pub struct Scratch {
    tags: Vec<u8>,
    bitmaps: Vec<u64>,
    spans: Vec<Span>,
    refined: Vec<Span>,
}

impl Scratch {
    fn fit(&mut self, bytes: usize) {
        if self.tags.len() < bytes {
            self.tags.resize(bytes, 0);
            self.bitmaps.resize(4 * bytes.div_ceil(64), 0);
            self.spans.resize(bytes, Span::default());
        }
    }
}

impl Grammar {
    pub fn of(regex: &str) -> Option<Self> {
        use Pattern::*;
        let known = [
            (GPT2, Gpt2),
            (GPT4, Gpt4),
            (O200K, O200k),
            (PUNCT, Punct),
            (QWEN, Qwen),
            (TEKKEN, Tekken),
        ];
        known.into_iter().find_map(|(known, pattern)| {
            let keeps_marks = keeping_marks(known).is_some_and(|known| known == regex);
            (known == regex || keeps_marks).then_some(Self { pattern, keeps_marks })
        })
    }

    /// Returns the pre-tokens of `text`, or `None` if the regex must decide.
    pub fn split<'a>(self, text: &str, scratch: &'a mut Scratch) -> Option<&'a [Span]> {
        use Pattern::*;
        if disputed::occur_in(text) || (self.pattern == DeepSeek && disputed::symbols_in(text)) {
            return None;
        }
        let text = text.as_bytes();
        let words = text.len().div_ceil(64);
        scratch.fit(text.len());
        let Scratch { tags, bitmaps, spans, refined } = scratch;
        let tags = &mut tags[..text.len()];
        let (starts, rest) = bitmaps.split_at_mut(words);
        let (flags, later) = rest.split_at_mut(words);
        classify(text, tags);
        if self.keeps_marks {
            tag_marks_as_letters(text, tags)?;
        }
        let count = match self.pattern {
            Gpt2 | Gpt2SingleDigits => {
                bitcannon::bitcannon_byte_level(text, tags, starts, flags, spans)
            }
            Gpt4 | Punct => bitcannon::bitcannon_cl100k(text, tags, starts, flags, spans),
            Qwen => bitcannon::bitcannon_qwen(text, tags, starts, flags, spans),
            O200k => bitcannon::bitcannon_o200k(text, tags, starts, flags, later, spans),
            Tekken => bitcannon::bitcannon_tekken(text, tags, starts, flags, later, spans),
            DeepSeek => bitcannon::bitcannon_deepseek(text, tags, starts, spans),
        };
        match self.pattern {
            Punct => detach_symbols(text, tags, &spans[..count], refined),
            Gpt2SingleDigits => isolate_digits(text, tags, &spans[..count], refined),
            _ => return Some(&spans[..count]),
        }
        Some(refined)
    }
}

/// Cuts `text` where BERT is sure to: at ASCII spaces, which are dropped, around runs of ASCII
/// punctuation and, if `isolates_han`, around the common Han characters. The model makes the other
/// cuts, so that the cache saves those too.
pub fn bert_runs<'a>(text: &str, isolates_han: bool, scratch: &'a mut Scratch) -> &'a [Span] {
    const SPACE: u16 = Atom::Space.bit();
    const HAN: u16 = Atom::SymOther.bit();
    const PUNCTUATION: u16 = Atom::Punct.bit();
    scratch.fit(text.len());
    let tags = &mut scratch.tags[..text.len()];
    // This has no branches, so that it compiles to vector instructions.
    for (tag, byte) in tags.iter_mut().zip(text.bytes()) {
        let within = |first: u8, last: u8| byte.wrapping_sub(first) <= last - first;
        let is_space = (byte == b' ') | within(b'\t', b'\n') | (byte == b'\r');
        let is_alphanumeric = within(b'0', b'9') | ((byte | 0x20).wrapping_sub(b'a') < 26);
        let tag_if = |holds: bool, atom: Atom| u8::from(holds) * atom as u8;
        *tag = tag_if(is_space, Atom::Space)
            | tag_if(within(b'!', b'~') & !is_alphanumeric, Atom::Punct)
            | tag_if(within(0xe5, 0xe9) & isolates_han, Atom::SymOther)
            | tag_if(within(0x80, 0xbf), Atom::Cont);
    }
    let (starts, spare) = scratch.bitmaps.split_at_mut(text.len().div_ceil(64));
    let spans = &mut scratch.spans;
    let count =
        class_runs_into::<SPACE, HAN, PUNCTUATION>(text.as_bytes(), tags, starts, spare, spans);
    &spans[..count]
}

/// Tags each mark that follows a letter as one. It fails if that letter may end a contraction,
/// which would not take the mark.
fn tag_marks_as_letters(text: &[u8], tags: &mut [u8]) -> Option<()> {
    let mut from = 0;
    while let Some(offset) = memchr::memchr(Atom::Mark as u8, &tags[from..]) {
        let at = from + offset;
        let previous = tags[..at].iter().rfind(|tag| **tag != Atom::Cont as u8);
        if previous.is_some_and(|tag| in_mask(*tag, mask::LETTER)) {
            if text[at.saturating_sub(3)..at].contains(&b'\'') {
                return None;
            }
            tags[at] = Atom::Letter as u8;
        }
        from = at + 1;
    }
    Some(())
}

/// Makes each digit in GPT-2's pre-tokens a pre-token of its own. The white space before a number
/// then ends a text, and so is one pre-token.
fn isolate_digits(text: &[u8], tags: &[u8], gpt2: &[Span], isolated: &mut Vec<Span>) {
    let after_space = |span: &Span| {
        let start = span.start as usize;
        start + usize::from((text[start] == b' ') & (span.end - span.start > 1))
    };
    isolated.clear();
    for run in gpt2.split_inclusive(|span| in_mask(tags[after_space(span)], mask::NUMBER)) {
        isolated.extend_from_slice(run);
        let is_in = |class| move |span: &mut Span| in_mask(tags[after_space(span)], class);
        let Some(number) = isolated.pop_if(is_in(mask::NUMBER)) else { break };
        while isolated.pop_if(is_in(mask::WS)).is_some() {}
        let mut at = after_space(&number);
        while at < number.end as usize {
            cut_at(isolated, at);
            at += char_len(text[at]);
        }
        cut_at(isolated, at);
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
        let second = start + char_len(text[start]);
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
