//! Calls plsfix, a port of ftfy, in the ways that avoid its faults.

use plsfix::TextFixerConfig;

use super::sequences::boundary_before;

/// Longer lines are repaired in parts, since the library's time on one grows faster than its
/// length.
const MAX_PART_BYTES: usize = 16 << 10;

pub fn no_fixes() -> TextFixerConfig {
    TextFixerConfig {
        fix_encoding: false,
        fix_c1_controls: false,
        uncurl_quotes: false,
        fix_latin_ligatures: false,
        fix_character_width: false,
        remove_terminal_escapes: false,
        remove_control_chars: false,
        fix_line_breaks: false,
        normalization: None,
        // The library would cut a longer line inside a character.
        max_decode_length: i32::MAX,
        ..TextFixerConfig::default()
    }
}

pub fn decode_entities(line: &str) -> String {
    plsfix::fix_text(line, Some(&no_fixes()))
}

/// The library decodes entities whatever it is told, so a NUL after each ampersand hides them.
pub fn fix(line: &str, config: &TextFixerConfig) -> String {
    let hidden = line.replace('&', "&\0").replace('＆', "＆\0");
    plsfix::fix_text(&hidden, Some(config)).replace("&\0", "&").replace("＆\0", "＆")
}

/// Returns the lines of `text`. An overlong one is cut after an ASCII character that is not a
/// space, since no mojibake spans that.
pub fn parts(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let bytes = text.as_bytes();
        let near = &bytes[..bytes.len().min(MAX_PART_BYTES)];
        let safe_cut =
            || near.windows(2).rposition(|pair| pair[0].is_ascii_graphic() && pair[1] == b' ');
        let end = match memchr::memchr(b'\n', near) {
            None if near.len() == bytes.len() => bytes.len(),
            line_end => line_end
                .or_else(safe_cut)
                .map_or_else(|| boundary_before(text, MAX_PART_BYTES), |last| last + 1),
        };
        let (part, rest) = text.split_at(end);
        text = rest;
        (!part.is_empty()).then_some(part)
    })
}
