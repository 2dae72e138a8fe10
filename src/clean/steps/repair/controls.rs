//! Takes control characters out of text, without joining the words that they stood between.

use std::borrow::Cow;
use std::cell::LazyCell;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::clean::step::regex;
use crate::clean::text::code::is_code;
use crate::clean::text::script::is_unspaced;

/// The standard allows more within a sequence, but that would match across the end of a string in
/// code that builds one.
static TERMINAL_ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    regex(r#"\x1b(?:\[[0-?]*(?:[@-\[\]-~]| q)|\(B|\][^\x07\x1b\n"']*(?:\x07|\x1b\\))"#)
});
/// Tabs, form feeds and the joiners that Persian and emoji need are not among these.
static CONTROLS: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"[\x00-\x08\x0b\x0e-\x1f\x7f\u{206a}-\u{206f}\u{feff}\u{fff9}-\u{fffc}]+")
});
static LINE_ENDS: LazyLock<Regex> = LazyLock::new(|| regex(r"\r\n?|[\u{85}\u{2028}\u{2029}]"));

/// Returns whether any function below could change `text`, by a test on bytes that the compiler
/// vectorizes.
pub fn may_be_in(text: &str) -> bool {
    let is_control = |byte: u8| (byte < 0x20 && byte != b'\n' && byte != b'\t') | (byte == 0x7f);
    let has_ascii_control = text
        .as_bytes()
        .chunks(256)
        .any(|chunk| chunk.iter().fold(false, |found, byte| found | is_control(*byte)));
    static OTHERS: LazyLock<Regex> = LazyLock::new(|| {
        regex(r"[\u{85}\u{2028}\u{2029}\u{206a}-\u{206f}\u{feff}\u{fff9}-\u{fffc}]")
    });
    has_ascii_control || (!text.is_ascii() && OTHERS.is_match(text))
}

pub fn remove_terminal_escapes(text: &str) -> Cow<'_, str> {
    TERMINAL_ESCAPES.replace_all(text, "")
}

/// Makes each backspace erase a character. That also undoes the overstriking of manual pages.
pub fn apply_backspaces(text: &str) -> Cow<'_, str> {
    if !text.contains('\x08') {
        return text.into();
    }
    let mut typed = String::with_capacity(text.len());
    let mut chars = text.chars().peekable();
    while let Some(c) = chars.next() {
        if c != '\x08' {
            typed.push(c);
            continue;
        }
        // After one of these marks it is the value of a string, or was once LaTeX's `\b`.
        let erases = !typed.ends_with(['\n', '\r', '"', '\'', '\\', '$', '(', '{']);
        let underlines = typed.ends_with(char::is_alphanumeric) && chars.next_if_eq(&'_').is_some();
        if erases && !underlines {
            typed.pop();
        }
    }
    typed.into()
}

pub fn remove_controls(text: &str) -> Cow<'_, str> {
    let is_code = LazyCell::new(|| is_code(text));
    CONTROLS.replace_all(text, |found: &Captures| {
        let found = found.get_match();
        let controls = found.as_str();
        let before = &text[..found.start()];
        let after = &text[found.end()..];
        let may_break_line = || !*is_code && !is_quoted(before);
        let is_in_word = |c: char| c.is_alphanumeric() && !is_unspaced(c);
        let separates = before.ends_with(|c| is_in_word(c) || ".,;:!?)".contains(c))
            && after.starts_with(is_in_word);
        // These have no width, and a NUL beside every character is what remains of UTF-16.
        let is_invisible = controls.chars().all(|c| ('\u{206a}'..='\u{feff}').contains(&c))
            || (controls == "\0"
                && [before.chars().nth_back(1), after.chars().nth(1)].contains(&Some('\0')));
        match () {
            // Word processors write a vertical tab for a line break.
            () if controls.contains('\x0b') && may_break_line() => "\n",
            () if is_invisible || !separates => "",
            // The separators of files, groups and records end a line too.
            () if controls.contains(['\x1c', '\x1d', '\x1e']) && may_break_line() => "\n",
            () => " ",
        }
    })
}

/// Turns line ends into LF, except for a Unicode separator that may be inside a string.
pub fn unify_line_ends(text: &str) -> Cow<'_, str> {
    let is_code = LazyCell::new(|| is_code(text));
    LINE_ENDS.replace_all(text, |found: &Captures| {
        let found = found.get_match();
        let stays = !found.as_str().is_ascii() && (*is_code || is_quoted(&text[..found.start()]));
        if stays { &text[found.range()] } else { "\n" }
    })
}

/// Returns whether `before` ends within a quotation that its last line has opened.
fn is_quoted(before: &str) -> bool {
    const MAX_LINE_BYTES: usize = 200;
    let line = before.bytes().rev().take(MAX_LINE_BYTES).take_while(|byte| *byte != b'\n');
    line.filter(|byte| *byte == b'"').count() % 2 == 1
}
