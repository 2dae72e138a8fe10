//! A document's text, with the scans that several steps share. Each is made at most once.

use std::cell::OnceCell;

use hashbrown::HashSet;
use whatlang::{Info, Lang};

use super::language;
use super::words::Words;

pub struct Page<'a> {
    pub text: &'a str,
    chars: OnceCell<usize>,
    lines: OnceCell<Vec<&'a str>>,
    words: OnceCell<Words>,
    language: OnceCell<Option<Info>>,
}

impl<'a> Page<'a> {
    pub fn new(text: &'a str) -> Self {
        Self {
            text,
            chars: OnceCell::new(),
            lines: OnceCell::new(),
            words: OnceCell::new(),
            language: OnceCell::new(),
        }
    }

    pub fn chars(&self) -> usize {
        *self.chars.get_or_init(|| self.text.chars().count())
    }

    /// Returns the lines that are not blank, without their line ends.
    pub fn lines(&self) -> &[&'a str] {
        self.lines
            .get_or_init(|| self.text.lines().filter(|line| !line.trim().is_empty()).collect())
    }

    pub(in crate::clean) fn words(&self) -> &Words {
        self.words.get_or_init(|| Words::new(self.text))
    }

    pub(in crate::clean) fn language(&self) -> Option<&Info> {
        self.language.get_or_init(|| language::detect(self.text)).as_ref()
    }

    /// Returns whether rules about English words may judge the text. They may if it has no letters.
    pub(in crate::clean) fn may_be_english(&self) -> bool {
        // The detector knows only some scripts, and in the others would go by a few stray Latin
        // words.
        let (ascii, other): (Vec<char>, Vec<char>) =
            self.text.chars().filter(|c| c.is_alphabetic()).take(2000).partition(char::is_ascii);
        other.len() <= ascii.len() && self.language().is_none_or(|info| info.lang() == Lang::Eng)
    }
}

/// Returns the number and total length of the parts that repeat an earlier one.
pub fn repeated<'a>(parts: impl IntoIterator<Item = &'a str>) -> (usize, usize) {
    let mut seen = HashSet::new();
    let copies = parts.into_iter().filter(|part| !seen.insert(*part));
    copies.fold((0, 0), |(count, chars), copy| (count + 1, chars + copy.chars().count()))
}
