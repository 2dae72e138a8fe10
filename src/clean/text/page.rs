//! A document as a step sees it, with the scans that several steps share. Each is made at most
//! once.

use std::cell::OnceCell;
use std::ops::Range;

use hashbrown::HashSet;
use whatlang::{Info, Lang};

use super::language;
use super::words::Words;
use crate::corpus::{Document, Fields};
use crate::expression::Row;

/// Holds what is known of one text. It lasts until a step changes that text.
#[derive(Default)]
pub struct Scans {
    chars: OnceCell<usize>,
    lines: OnceCell<Vec<Range<usize>>>,
    words: OnceCell<Words>,
    language: OnceCell<Option<Info>>,
}

pub struct Page<'a> {
    /// The document's position in the job's input.
    pub position: u64,
    pub text: &'a str,
    /// Holds the whole document, for expressions to read.
    pub row: Row<'a>,
    scans: &'a Scans,
}

impl<'a> Page<'a> {
    pub fn new(position: u64, document: Document<'a>, scans: &'a Scans) -> Self {
        Self { position, text: document.text, row: Row::new(document), scans }
    }

    pub fn id(&self) -> &'a str {
        self.row.document.id
    }

    /// Returns the metadata as `edit` leaves it, unless that changes nothing.
    pub fn edited_meta(&self, edit: impl FnOnce(&mut Fields)) -> Option<String> {
        let mut fields = self.row.fields().clone();
        edit(&mut fields);
        (fields != *self.row.fields()).then(|| fields.to_json())
    }

    pub fn chars(&self) -> usize {
        *self.scans.chars.get_or_init(|| self.text.chars().count())
    }

    /// Returns the lines that are not blank, without their line ends.
    pub fn lines(&self) -> impl ExactSizeIterator<Item = &'a str> + Clone + use<'a> {
        let text = self.text;
        let ranges = self.scans.lines.get_or_init(|| {
            let range = |line: &str| {
                let start = line.as_ptr().addr() - text.as_ptr().addr();
                start..start + line.len()
            };
            text.lines().filter(|line| !line.trim().is_empty()).map(range).collect()
        });
        ranges.iter().map(|range| &text[range.clone()])
    }

    pub(in crate::clean) fn words(&self) -> &Words {
        self.scans.words.get_or_init(|| Words::new(self.text))
    }

    pub(in crate::clean) fn language(&self) -> Option<&Info> {
        self.scans.language.get_or_init(|| language::detect(self.text)).as_ref()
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
