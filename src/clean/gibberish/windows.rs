//! The stretches of a document by which it is judged.

/// The length of a window in bytes, which for the Latin letters of gibberish is about its characters.
pub const WINDOW: usize = 300;

/// Up to `most` windows, spread evenly from the start of `text` to its end.
pub fn windows(text: &str, most: usize) -> impl Iterator<Item = &str> {
    let text = text.trim();
    let count = ((text.len() + WINDOW / 2) / WINDOW).clamp(1, most);
    let stride = text.len() / count;
    (0..count).map(move |index| {
        // The middle of each share, or all of it if that is little more.
        let margin = if stride < WINDOW * 3 / 2 { 0 } else { (stride - WINDOW) / 2 };
        &text[text.floor_char_boundary(index * stride + margin)
            ..text.floor_char_boundary((index + 1) * stride - margin)]
    })
}
