//! Finds where a JSON value ends by its brackets alone, so that even an invalid one can be skipped.

use memchr::memchr3;

/// Returns the length of the item that `bytes` begins with, if all of it is there.
pub fn item_length(bytes: &[u8], in_array: bool) -> Option<usize> {
    if !matches!(bytes[0], b'{' | b'[' | b'"') {
        // This is a number or a word, or else a line that is not JSON, such as a comment.
        let ends = |byte: &u8| {
            matches!(byte, b'\n' | b'\r')
                || (in_array && bytes[0] != b'/' && matches!(byte, b',' | b']'))
        };
        return bytes.iter().position(ends).or((!in_array).then_some(bytes.len()));
    }
    let mut at = 0;
    let mut depth = 0usize;
    loop {
        match bytes.get(at)? {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b'"' => at += string_length(&bytes[at + 1..])?,
            _ => {}
        }
        at += 1;
        if depth == 0 {
            return Some(at);
        }
    }
}

/// Returns how far a string goes after its opening quote. A string also ends with its line, since
/// JSON has no raw line breaks in strings. That way one stray quote does not spoil the rest of the
/// file.
fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)? + 1;
        if bytes[at - 1] != b'\\' {
            return Some(at);
        }
        at += 1;
    }
}
