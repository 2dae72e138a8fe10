//! Decides which lines are mojibake, and decodes them.
//!
//! The library judges a line by itself. But `«ROMÃ»` is sound in a text whose other accents are,
//! so a line is repaired only if it cannot be real text, or if its document is mostly damaged.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::ops::Range;
use std::sync::LazyLock;

use encoding_rs::WINDOWS_1252;
use itertools::Itertools;
use plsfix::TextFixerConfig;
use regex::Regex;

use super::library::{self, parts};
use super::sequences::{may_be_in, sequences};
use crate::clean::step::regex;

/// Real text has these after a word's last letter, and the first few also between two letters.
const JOINING_MARKS: &str = "’…—·\u{a0}\u{ad} ";
const CLOSING_MARKS: &str = "»”“‘«›‹–•™®¹²³¼½¾?";

/// The last byte of `”` is undefined in Windows-1252, and so is often lost. The library would take
/// the space after it for that byte, and write `†`.
static LOST_QUOTE: LazyLock<Regex> = LazyLock::new(|| regex(r"([[:graph:]])â€( |\r?\n|$)"));

pub fn repair(text: &str) -> Cow<'_, str> {
    if text.is_ascii() || !may_be_in(text) {
        return text.into();
    }
    let document = LazyCell::new(|| Evidence::of(text));
    let is_damaged = |line: &str| {
        let own = Evidence::of(line);
        own.damaged > 0 || (own.sound == 0 && document.damaged >= document.sound)
    };
    let repair = |line| match may_be_in(line) && is_damaged(line) {
        // The library can take a dash between spaces for Mac Roman's mojibake.
        true => Cow::from(line.split(" – ").map(decode).join(" – ")),
        false => line.into(),
    };
    parts(text).map(repair).collect::<String>().into()
}

struct Evidence {
    /// Counts the sequences that real text would not have.
    damaged: usize,
    /// Counts the characters beyond ASCII that are in no sequence.
    sound: usize,
}

impl Evidence {
    fn of(text: &str) -> Self {
        let beyond_ascii = |text: &str| text.bytes().filter(|byte| *byte >= 0xc0).count();
        let mut evidence = Self { damaged: 0, sound: beyond_ascii(text) };
        for sequence in sequences(text) {
            evidence.sound -= beyond_ascii(&text[sequence.clone()]);
            evidence.damaged += usize::from(!may_be_real(text, sequence));
        }
        evidence
    }
}

/// Returns whether a sequence also reads as letters of one word, or as a word's end and a mark.
fn may_be_real(text: &str, sequence: Range<usize>) -> bool {
    let before = text[..sequence.start].chars().next_back().unwrap_or(' ');
    let after = text[sequence.end..].chars().next().unwrap_or(' ');
    let sequence = &text[sequence];
    let is_letter = |c: char| c.is_alphabetic() && !"ªºƒµˆ".contains(c);
    let is_latin = |c: char| c < '\u{370}';
    let may_follow = |first: char, second: char| match (is_letter(first), is_letter(second)) {
        (true, true) => {
            !(first.is_lowercase() && second.is_uppercase()) && is_latin(first) == is_latin(second)
        }
        (false, true) => JOINING_MARKS.contains(first),
        (_, false) => JOINING_MARKS.contains(second) || CLOSING_MARKS.contains(second),
    };
    let mut chars = sequence.chars();
    let first = chars.next().unwrap_or_default();
    let last = chars.next_back().unwrap_or(first);
    // Most mojibake begins with these two, which real text has only in capitals or on their own.
    let stands_alone = before.is_whitespace() && matches!(last, ' ' | '’');
    let is_in_place = stands_alone || before.is_uppercase() || "“«„\"".contains(before);
    let is_out_of_place = matches!(first, 'Â' | 'Ã') && !is_in_place;
    (is_letter(first) || (first == '×' && before.is_numeric()))
        && !is_out_of_place
        && !("ÂÃÅÐ".contains(first) && "ŠŒŽšœžŸ¼½¾".contains(last))
        && (!is_letter(before) || may_follow(before, first))
        && sequence.chars().zip(sequence.chars().skip(1)).all(|(a, b)| may_follow(a, b))
        && (!is_letter(after) || may_follow(last, after))
}

fn decode(line: &str) -> String {
    let by_library = |line: &str| {
        let config = TextFixerConfig {
            fix_encoding: may_be_in(line),
            fix_c1_controls: true,
            ..library::no_fixes()
        };
        library::fix(line, &config)
    };
    let decoded = by_library(&LOST_QUOTE.replace_all(line, "${1}â€\u{9d}$2"));
    match decode_whole(&decoded).or_else(|| decode_leftovers(&decoded)) {
        Some(further) => by_library(&further),
        None => decoded,
    }
}

/// Returns the text whose UTF-8 reads as `misread` in Windows-1252.
fn from_windows_1252(misread: &str) -> Option<String> {
    let (bytes, _, has_others) = WINDOWS_1252.encode(misread);
    String::from_utf8(bytes.into()).ok().filter(|_| !has_others)
}

/// Decodes a line that has too many sequences for chance, and nothing else. The library looks for
/// telltale pairs of characters instead, and some languages, such as Armenian, have none of them.
fn decode_whole(line: &str) -> Option<String> {
    from_windows_1252(line).filter(|line| line.chars().filter(|c| !c.is_ascii()).count() >= 4)
}

/// Decodes the single words that the library misses, where they cannot be real text.
fn decode_leftovers(line: &str) -> Option<String> {
    let mut decoded = String::new();
    let mut copied = 0;
    let mut found = sequences(line).peekable();
    while let Some(first) = found.next() {
        let mut run = first.clone();
        let mut is_damaged = !may_be_real(line, first);
        while let Some(next) = found.next_if(|next| next.start == run.end) {
            run.end = next.end;
            is_damaged |= !may_be_real(line, next);
        }
        // One character of another script is more likely chance, as in `3×½`.
        let is_likely = |text: &String| {
            let is_usual = |c| matches!(c, '\u{a0}'..='\u{25f}' | '\u{1e00}'..='\u{27bf}');
            text.chars().nth(1).is_some() || text.chars().all(is_usual)
        };
        // A word that is damaged is so throughout.
        let is_accented = |c: char| matches!(c, 'À'..='ÿ');
        is_damaged &=
            !line[..run.start].ends_with(is_accented) && !line[run.end..].starts_with(is_accented);
        if is_damaged && let Some(text) = from_windows_1252(&line[run.clone()]).filter(is_likely) {
            decoded.extend([&line[copied..run.start], &text]);
            copied = run.end;
        }
    }
    (copied > 0).then(|| decoded + &line[copied..])
}
