//! Tells the runs that only decorate a text from those that say something.

use std::ops::Range;

use crate::clean::text::code::is_code_line;
use crate::clean::text::script::is_terminal;

/// A longer row of stars is not a rating.
const MAX_RATING: usize = 10;
/// Caps the search for a line's neighbours, and for what a run's own line says around it.
const MAX_CONTEXT_LINES: usize = 3;
const MAX_CONTEXT_BYTES: usize = 200;

pub enum Edit {
    Keep,
    /// Keeps this many bytes of the run.
    Shorten(usize),
    Remove,
}

/// Returns whether people draw lines with `symbol`.
fn is_rule(symbol: char) -> bool {
    matches!(symbol, '-' | '=' | '~' | '—' | '–' | '―' | '•' | '·' | '・' | '＝' | '－' | '～')
        || matches!(symbol, '\u{2500}'..='\u{257f}' | '▬' | '◆' | '◇' | '♦')
}

/// Returns whether the line at `index`, which has one kind of symbol and no words, is a divider.
pub fn is_decorative_line(lines: &[&str], index: usize) -> bool {
    let line = lines[index].trim();
    let symbol = line.chars().next().unwrap_or_default();
    let has_words = |line: &&str| line.contains(char::is_alphanumeric);
    let above = lines[..index].iter().rev().take(MAX_CONTEXT_LINES).copied().find(has_words);
    let below = lines[index + 1..].iter().take(MAX_CONTEXT_LINES).copied().find(has_words);
    let mut adjacent = lines[index.saturating_sub(1)..].iter().take(3).copied().filter(has_words);
    let neighbours = || above.into_iter().chain(below).map(str::trim);

    let marks_columns = line.contains(' ') && line.split(' ').any(|part| part.chars().count() > 1);
    let is_table_row = |row: &str| row.trim().contains(['|', '\t']) || row.trim().contains("   ");
    if marks_columns || adjacent.any(is_table_row) || neighbours().any(is_code_line) {
        return false;
    }
    match symbol {
        // After a question or a label, these leave room for the answer.
        '_' | '.' | '…' | '＿' => !above.is_some_and(|line| line.trim().ends_with(['?', ':'])),
        '#' | '/' | '%' => !neighbours().any(|line| line.starts_with(symbol)),
        '★' | '☆' => line.matches(symbol).count() > MAX_RATING,
        '*' | '+' | '＊' => true,
        _ => is_rule(symbol),
    }
}

/// Returns what becomes of `run`, which is one of the `runs` on a line that has words.
pub fn edit_within_line(line: &str, run: &Range<usize>, runs: &[Range<usize>]) -> Edit {
    let before =
        &line[line.ceil_char_boundary(run.start.saturating_sub(MAX_CONTEXT_BYTES))..run.start];
    let after = &line[run.end..line.floor_char_boundary(run.end + MAX_CONTEXT_BYTES)];
    let symbols = &line[run.clone()];
    let symbol = symbols.chars().next().unwrap_or_default();
    let follows_word = before.ends_with(char::is_alphanumeric);
    let precedes_word = after.starts_with(char::is_alphanumeric);
    let opens_line = line.trim_start().starts_with(symbol);
    let is_banner = runs.len() > 1 && opens_line && line.trim_end().ends_with(symbol);
    // A run stands for a missing word after a label, and within a sentence.
    let is_blank = before.trim_end().ends_with([':', '='])
        || (!before.trim().is_empty() && line.trim_end().ends_with(is_terminal));
    match symbol {
        '.' | '…' if is_leader(before, after, runs.len()) => Edit::Remove,
        '.' if follows_word && symbols.starts_with("...") => Edit::Shorten(3),
        '.' | '…' => Edit::Keep,
        // Question marks that stand apart or inside a word are characters that were lost.
        '?' if !follows_word || precedes_word => Edit::Keep,
        _ if is_terminal(symbol) && !opens_line => Edit::Shorten(symbol.len_utf8()),
        '*' | '+' if is_banner => Edit::Remove,
        // Stars also give a rating, and hide the letters of a word or the digits of a card.
        '*' if symbols.len() <= MAX_RATING => Edit::Keep,
        '*' if follows_word || precedes_word || is_blank => Edit::Keep,
        '*' => Edit::Remove,
        _ if is_rule(symbol) && (is_banner || !is_blank) => Edit::Remove,
        _ => Edit::Keep,
    }
}

/// Returns whether what follows `before` continues a URL.
pub fn is_in_url(before: &str) -> bool {
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(MAX_CONTEXT_BYTES))..];
    near.rsplit(char::is_whitespace).next().is_some_and(|word| word.contains("://"))
}

/// Returns whether dots lead the eye to a page number or a price.
fn is_leader(before: &str, after: &str, runs_on_line: usize) -> bool {
    let mut words = after.split_whitespace();
    let is_number = |word: &str| {
        word.contains(char::is_numeric) || word.chars().all(|c| "ivxlIVXL".contains(c))
    };
    before.contains(char::is_alphabetic)
        && words.next().is_some_and(is_number)
        && (runs_on_line > 1 || words.next().is_none())
}
