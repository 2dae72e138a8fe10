//! Gives the text around a match, within a bound that keeps the time linear on one long line.

const MAX_CONTEXT_BYTES: usize = 120;

pub const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Returns the end of the line that leads up to `at`.
pub fn line_before(text: &str, at: usize) -> &str {
    let near = &text[text.ceil_char_boundary(at.saturating_sub(MAX_CONTEXT_BYTES))..at];
    near.rsplit('\n').next().unwrap_or(near)
}

/// Returns the start of the line that goes on from `at`.
pub fn line_after(text: &str, at: usize) -> &str {
    let near = &text[at..text.floor_char_boundary(at + MAX_CONTEXT_BYTES)];
    near.split(['\n', '\r']).next().unwrap_or(near)
}

pub fn line_around(text: &str, at: usize) -> &str {
    &text[at - line_before(text, at).len()..at + line_after(text, at).len()]
}
