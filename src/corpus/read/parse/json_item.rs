//! Finds where a JSON value ends by its brackets alone, so that even an invalid one can be skipped.

use memchr::memchr3;

/// The length of the item that `bytes` begins with, if all of it is there.
pub fn item_length(bytes: &[u8], in_array: bool) -> Option<usize> {
    if !matches!(bytes[0], b'{' | b'[' | b'"') {
        // A number or a word, or else a line of something that is not JSON, such as a comment.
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

/// How far a string goes after its opening quote. It also ends with its line, since JSON has no
/// raw line breaks in strings, so that one stray quote does not turn the rest of the file inside out.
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
