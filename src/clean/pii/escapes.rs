//! Reads through the escapes of JSON, code, URLs and HTML.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

use crate::clean::step::regex;

static ESCAPES: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r#"(?x-u)
        (?: \x1b | \\+(?:e|033|x1[bB]|u001[bB]) ) \[[0-9;]{0,20}m
        | \\+ (?: u[[:xdigit:]]{4} | U[[:xdigit:]]{8} | x[[:xdigit:]]{2} | [0-3][0-7]{2}
                | [abfnrtv0/"'] )
        | %(?:25){0,2} (?: [CDcd][[:xdigit:]]%[89ABab][[:xdigit:]] | [[:xdigit:]]{2} )
        | &(?: \#[0-9]{1,6} | \#x[[:xdigit:]]{1,5} | quot );"#,
    )
});

/// Returns `text` with each escape overwritten by copies of the character that it stands for. So
/// an offset means the same in both, and a match that ends between two kinds of character never
/// splits an escape.
pub fn decode_in_place(text: &str) -> Cow<'_, str> {
    let mut decoded = String::new();
    for escape in ESCAPES.find_iter(text) {
        decoded.push_str(&text[decoded.len()..escape.start()]);
        let stand_in = match meaning(escape.as_str()) {
            Some('\r') => '\n',
            Some(c) if c == '\n' || c.is_ascii_graphic() => c,
            // A letter beyond ASCII needs a stand-in of one byte.
            Some(c @ '\u{c0}'..='\u{6ff}') if c.is_alphabetic() => 'a',
            _ => ' ',
        };
        decoded.extend(std::iter::repeat_n(stand_in, escape.len()));
    }
    match decoded.len() {
        0 => text.into(),
        copied => (decoded + &text[copied..]).into(),
    }
}

fn meaning(escape: &str) -> Option<char> {
    let number = |digits: &str, radix| char::from_u32(u32::from_str_radix(digits, radix).ok()?);
    let body = escape.trim_start_matches('\\');
    match body.as_bytes() {
        [_, .., b'm'] => None,
        [b'n' | b'r'] => Some('\n'),
        [mark @ (b'/' | b'"' | b'\'')] => Some(char::from(*mark)),
        [b'u' | b'U' | b'x', ..] => number(&body[1..], 16),
        [b'0'..=b'3', _, _] => number(body, 8),
        // Two bytes of UTF-8 are a letter of some alphabet, unless the first is 0xC2.
        [.., b'C' | b'c', b'2', b'%', _, _] => None,
        [b'%', .., b'%', _, _] => Some('a'),
        [b'%', ..] => number(&body[body.len() - 2..], 16).filter(char::is_ascii),
        b"&quot;" => Some('"'),
        [b'&', b'#', b'x', ..] => number(&body[3..body.len() - 1], 16),
        [b'&', ..] => number(&body[2..body.len() - 1], 10),
        _ => None,
    }
}
