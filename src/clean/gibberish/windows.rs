//! Picks the windows of text by which a document is judged.

/// The length of a window in bytes, which for the Latin letters of gibberish is about its
/// characters.
pub const WINDOW_BYTES: usize = 300;

/// Returns up to `max_windows` windows, spread evenly from the start of `text` to its end.
pub fn windows(text: &str, max_windows: usize) -> impl Iterator<Item = &str> {
    let text = text.trim();
    let count = ((text.len() + WINDOW_BYTES / 2) / WINDOW_BYTES).clamp(1, max_windows);
    let stride = text.len() / count;
    (0..count).map(move |index| {
        // The window is the middle of each stride, or the whole stride if that is little longer.
        let margin = if stride < WINDOW_BYTES * 3 / 2 { 0 } else { (stride - WINDOW_BYTES) / 2 };
        &text[text.floor_char_boundary(index * stride + margin)
            ..text.floor_char_boundary((index + 1) * stride - margin)]
    })
}
