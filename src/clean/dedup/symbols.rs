//! Notices when two texts have the same words but other operators or emoji between them.
//!
//! Word shingles leave symbols out, so that punctuation does not hide a copy. But `12 + 7` is not
//! `12 - 7`. So each symbol that carries meaning is recorded with the shingle that leads up to it.

use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::clean::step::regex;
use crate::clean::text::letters::{ASCII_LETTERS, Letter, letter};

/// Two texts are distinct if their symbols disagree once in this many shingles.
const MAX_SHINGLES_PER_CONFLICT: usize = 250;
const MAX_SYMBOLS: usize = 1 << 14;
/// A longer run of operators is a rule or a drawing.
const MAX_OPERATOR_CHARS: usize = 3;

/// The minus sign is missing on purpose. A dash, a range and a hyphen look the same, and a
/// subtraction differs from every other operation by having no symbol.
static OPERATORS: LazyLock<Regex> = LazyLock::new(|| regex(r"[\p{Sm}^&&[^|~−]]|!="));
static EMOJI: LazyLock<Regex> =
    LazyLock::new(|| regex(r"[\p{Extended_Pictographic}\p{Regional_Indicator}☆&&[^©®™▪▫▶◀]]"));

/// Marks the bytes with which an operator or an emoji may begin.
const MAY_MATTER: [bool; 256] = {
    let mut table = [true; 256];
    let mut byte = 0;
    while byte < 0x80 {
        table[byte as usize] =
            matches!(byte, b'+' | b'-' | b'*' | b'/' | b'<'..=b'>' | b'^' | b'&' | b'%' | b'|');
        byte += 1;
    }
    table
};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Symbols {
    /// Stands for the start of the text, where symbols have no whole shingle before them.
    pub start: u64,
    /// Holds the shingle before each symbol, and a hash of both. They are sorted.
    pub places: Vec<[u64; 2]>,
}

impl Symbols {
    /// `shingles` are those of `text`, in order, and each has `size` words.
    pub fn of(text: &str, shingles: &[u64], size: usize) -> Self {
        let start = !shingles[0];
        let mut places = Vec::new();
        let mut meaningful = String::new();
        for_each_gap(text, |words_before, gap| {
            meaningful.clear();
            push_meaningful(text, gap, &mut meaningful);
            if !meaningful.is_empty() && places.len() < MAX_SYMBOLS {
                let shingle = words_before.checked_sub(size).map_or(start, |at| shingles[at]);
                let seed = shingle ^ words_before.min(size) as u64;
                places.push([shingle, xxh3_64_with_seed(meaningful.as_bytes(), seed)]);
            }
        });
        places
            .sort_unstable_by_key(|&[shingle, hash]| u128::from(shingle) << 64 | u128::from(hash));
        places.dedup();
        Self { start, places }
    }
}

/// Views a text's sorted shingles and its symbols.
pub(super) struct Compared<'a> {
    pub shingles: &'a [u64],
    pub start: u64,
    pub places: &'a [[u64; 2]],
}

impl Compared<'_> {
    pub fn contradicts(&self, other: &Self) -> bool {
        let conflicts = self.conflicts_with(other).max(other.conflicts_with(self));
        conflicts * MAX_SHINGLES_PER_CONFLICT >= self.shingles.len()
    }

    /// Counts the symbols that `other` lacks, although it has the words before them.
    fn conflicts_with(&self, other: &Self) -> usize {
        let conflicts = |place: &&[u64; 2]| {
            other.places.binary_search(place).is_err()
                && (place[0] == other.start || other.shingles.binary_search(&place[0]).is_ok())
        };
        self.places.iter().filter(conflicts).count()
    }
}

/// Calls `emit` with each stretch between words that may hold a symbol, and the number of words
/// before it.
fn for_each_gap(text: &str, mut emit: impl FnMut(usize, std::ops::Range<usize>)) {
    let mut words = 0;
    let mut gap_start = 0;
    let mut is_in_word = false;
    let mut may_matter = false;
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        let (is_letter, is_joined, length) = match ASCII_LETTERS.get(usize::from(byte)) {
            Some(&letter) => (letter != 0, letter != 0, 1),
            None => {
                let c = text[at..].chars().next().expect("there is a byte left");
                let kind = letter(c);
                (!matches!(kind, Letter::Gap), matches!(kind, Letter::Joined(_)), c.len_utf8())
            }
        };
        // This is the only branch for ASCII, since one at each word's end would be mispredicted.
        if is_letter & may_matter {
            emit(words, gap_start..at);
        }
        may_matter = !is_letter & (may_matter | MAY_MATTER[usize::from(byte)]);
        words += usize::from(is_letter & !(is_in_word & is_joined));
        is_in_word = is_joined;
        at += length;
        gap_start = std::hint::select_unpredictable(is_letter, at, gap_start);
    }
    if may_matter {
        emit(words, gap_start..text.len());
    }
}

/// Appends the operators and emoji of `gap`, without the bullets, emphasis and rules among them.
fn push_meaningful(text: &str, gap: std::ops::Range<usize>, out: &mut String) {
    let before = &text[..gap.start];
    let after = &text[gap.end..];
    let gap = &text[gap];
    if !gap.is_ascii() {
        out.extend(EMOJI.find_iter(gap).map(|emoji| emoji.as_str()));
    }
    // Marks that begin a line are bullets, or quote another message.
    let own_line = if before.is_empty() { "" } else { gap.split('\n').next().unwrap_or(gap) };
    // Most gaps are a line end and then a comment's marker.
    if own_line.trim_ascii().is_empty() && !gap.ends_with(['-', '−']) {
        return;
    }
    let is_operand = |first: Option<char>, second: Option<char>| {
        first.is_some_and(|c| c.is_ascii_digit() || c.is_ascii_alphabetic())
            && (first.is_some_and(|c| c.is_ascii_digit())
                || !second.is_some_and(char::is_alphabetic))
    };
    let mut backwards = before.chars().rev();
    let mut forwards = after.chars();
    let follows_operand = is_operand(backwards.next(), backwards.next());
    let precedes_operand = is_operand(forwards.next(), forwards.next());
    let marks = own_line.trim_matches([' ', '(', ')']);
    let operators_start = out.len();
    match marks {
        "&&" | "||" => out.push_str(marks),
        "*" if own_line == " * " => out.push_str(marks),
        "*" | "**" | "/" | "//" | "%" | "&" | "|" if follows_operand && precedes_operand => {
            // A percentage is no remainder.
            out.push_str(if own_line.starts_with("% ") { "" } else { marks })
        }
        _ if marks.len() == 1 && !marks.contains(['+', '<', '=', '>', '^']) => {}
        _ => out.extend(OPERATORS.find_iter(marks).map(|operator| operator.as_str())),
    }
    if out[operators_start..].chars().count() > MAX_OPERATOR_CHARS {
        out.truncate(operators_start);
    }
    let signed = gap.strip_suffix(['-', '−']).filter(|_| after.starts_with(char::is_numeric));
    let is_negative = |lead: &str| match lead.trim_matches(' ') {
        "" => before.is_empty() || (!lead.is_empty() && !follows_operand),
        marks => !marks.ends_with([')', '-']),
    };
    if signed.is_some_and(is_negative) {
        out.push('-');
    }
}
