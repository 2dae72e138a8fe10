//! SuperBPE's pre-tokenizer, without a regex engine. It cuts out numbers, runs of symbols and spare
//! spaces, and leaves the words between them together.

use std::sync::LazyLock;

use itertools::iproduct;
use regex_syntax::hir::{self, HirKind};

use super::PreTokenizer;
use super::spans::{Sink, Span};
use crate::error::Result;

/// Spans are handed on once there are this many, so that they stay in the processor's cache.
const MAX_SPANS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Superwords {
    /// A number is one pre-token with its leading space, as in GPT-2, and not groups of three.
    has_whole_numbers: bool,
    /// The paper's pattern takes two vowel signs in a row for symbols, and cuts the word there.
    keeps_marks: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Letter,
    Mark,
    Number,
    Symbol,
    /// Any white space, and the end of the text.
    Space,
}

const ASCII_CLASSES: [Class; 128] = {
    let mut classes = [Class::Symbol; 128];
    let mut byte = 0_u8;
    while byte < 128 {
        classes[byte as usize] = match byte {
            b'a'..=b'z' | b'A'..=b'Z' => Class::Letter,
            b'0'..=b'9' => Class::Number,
            b' ' | b'\t'..=b'\r' => Class::Space,
            _ => Class::Symbol,
        };
        byte += 1;
    }
    classes
};

/// Holds the class of each code point. `regex-syntax` has Oniguruma's version of Unicode, and ICU a
/// later one.
static CLASSES: LazyLock<Vec<Class>> = LazyLock::new(|| {
    use Class::*;
    let mut classes = vec![Symbol; char::MAX as usize + 1];
    for (pattern, class) in [(r"\pL", Letter), (r"\pM", Mark), (r"\pN", Number), (r"\s", Space)] {
        let parsed = regex_syntax::parse(pattern).map(hir::Hir::into_kind);
        let Ok(HirKind::Class(hir::Class::Unicode(set))) = parsed else {
            unreachable!("{pattern}")
        };
        for range in set.ranges() {
            classes[range.start() as usize..=range.end() as usize].fill(class);
        }
    }
    classes
});

impl Superwords {
    /// Returns the variant that cuts numbers as `words` does, if that is a known pattern.
    pub fn after(words: &PreTokenizer) -> Option<Self> {
        use PreTokenizer::*;
        let has_whole_numbers = *words == Gpt2;
        matches!(words, Gpt2 | Gpt4 | O200k | Punct)
            .then_some(Self { has_whole_numbers, keeps_marks: true })
    }

    pub fn all() -> impl Iterator<Item = Self> {
        iproduct!([false, true], [false, true])
            .map(|(has_whole_numbers, keeps_marks)| Self { has_whole_numbers, keeps_marks })
    }

    pub fn of(pattern: &str) -> Option<Self> {
        Self::all().find(|known| known.pattern() == pattern)
    }

    pub fn pattern(self) -> String {
        let number = if self.has_whole_numbers { r" ?\p{N}+" } else { r"\p{N}{1,3}" };
        let marks = if self.keeps_marks { r"\p{M}" } else { "" };
        format!(r"{number}| ?[^\s\p{{L}}{marks}\p{{N}}]{{2,}}[\r\n/]*| +(?!\S)")
    }

    /// Returns the class of the character at `at`, and where it ends.
    #[inline(always)]
    fn class(self, text: &str, at: usize) -> (Class, usize) {
        let Some(byte) = text.as_bytes().get(at) else { return (Class::Space, at) };
        if let Some(class) = ASCII_CLASSES.get(usize::from(*byte)) {
            return (*class, at + 1);
        }
        let c = text[at..].chars().next().expect("there is a byte left");
        let class = match CLASSES[c as usize] {
            Class::Mark if self.keeps_marks => Class::Letter,
            Class::Mark => Class::Symbol,
            class => class,
        };
        (class, at + c.len_utf8())
    }

    /// Returns where a run of up to `most` characters of `class` ends, and how many it has.
    fn run(self, text: &str, mut at: usize, class: Class, most: usize) -> (usize, usize) {
        let mut count = 0;
        while count < most
            && let (next_class, next) = self.class(text, at)
            && next_class == class
        {
            at = next;
            count += 1;
        }
        (at, count)
    }

    /// Returns the end of the pattern's match at `at`, if it has one there.
    fn match_at(self, text: &str, at: usize) -> Option<usize> {
        let bytes = text.as_bytes();
        let after_space = at + usize::from(bytes[at] == b' ');
        let number = match self.has_whole_numbers {
            true => self.run(text, after_space, Class::Number, usize::MAX),
            false => self.run(text, at, Class::Number, 3),
        };
        if let (end, 1..) = number {
            return Some(end);
        }
        if let (end, 2..) = self.run(text, after_space, Class::Symbol, usize::MAX) {
            return Some(end + bytes[end..].iter().take_while(|b| b"\r\n/".contains(b)).count());
        }
        let end = at + bytes[at..].iter().take_while(|byte| **byte == b' ').count();
        // The last space before a word stays with it.
        let end = end.saturating_sub(usize::from(self.class(text, end).0 != Class::Space));
        (end > at).then_some(end)
    }

    pub fn split(self, text: &str, spans: &mut Vec<Span>, sink: &mut Sink) -> Result<()> {
        spans.clear();
        let bytes = text.as_bytes();
        let mut start = 0;
        let mut at = 0;
        while at < bytes.len() {
            // No match begins at a letter, or at the one character before a letter but a number.
            let is_plain = |pair: &[u8; 2]| {
                let leads = pair[0].is_ascii() & !pair[0].is_ascii_digit();
                pair[0].is_ascii_alphabetic() | (leads & pair[1].is_ascii_alphabetic())
            };
            at += bytes[at..].array_windows().take_while(|pair| is_plain(pair)).count();
            let (class, next) = self.class(text, at);
            let found = (class != Class::Letter).then(|| self.match_at(text, at)).flatten();
            let Some(end) = found else {
                at = next;
                continue;
            };
            spans.extend((start < at).then(|| Span::new(start as u32, at as u32)));
            spans.push(Span::new(at as u32, end as u32));
            at = end;
            start = end;
            if spans.len() >= MAX_SPANS {
                sink(text, spans)?;
                spans.clear();
            }
        }
        spans.extend((start < at).then(|| Span::new(start as u32, at as u32)));
        sink(text, spans)
    }
}
