//! Finds the characters that could be a UTF-8 sequence that was read in a one-byte encoding.

use std::ops::Range;
use std::str::Chars;
use std::sync::LazyLock;

use encoding_rs::{
    ISO_8859_2, MACINTOSH, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252, WINDOWS_1253, WINDOWS_1254,
};

/// The roles that a character's byte can have in UTF-8. Each field has a bit for each encoding in
/// which the byte begins a sequence of two, three or four bytes, or continues one.
#[derive(Clone, Copy, Default)]
struct Roles {
    begins: [u8; 3],
    continues: u8,
}

/// Latin-1 shares the bit of Windows-1252, from which it differs only by control characters.
static ROLES: LazyLock<Vec<Roles>> = LazyLock::new(|| {
    let upper_half: Vec<u8> = (0x80..=0xff).collect();
    let encodings = [
        WINDOWS_1252,
        WINDOWS_1250,
        WINDOWS_1251,
        WINDOWS_1253,
        WINDOWS_1254,
        ISO_8859_2,
        MACINTOSH,
    ];
    let tables = encodings.map(|encoding| {
        encoding.decode_without_bom_handling(&upper_half).0.chars().collect::<Vec<_>>()
    });
    let mut roles = vec![Roles::default(); 1 << 16];
    for (bit, table) in
        tables.into_iter().chain([oem_cp::code_table::DECODING_TABLE_CP437.to_vec()]).enumerate()
    {
        for (c, byte) in table.into_iter().zip(&upper_half).filter(|(c, _)| *c != '\u{fffd}') {
            let role = &mut roles[c as usize];
            match byte {
                0x80..=0xbf => role.continues |= 1 << bit,
                0xc2..=0xdf => role.begins[0] |= 1 << bit,
                0xe0..=0xef => role.begins[1] |= 1 << bit,
                0xf0..=0xf4 => role.begins[2] |= 1 << bit,
                _ => {}
            }
        }
    }
    roles[0x80..0xa0].iter_mut().for_each(|role| role.continues |= 1);
    roles
});

fn roles(table: &[Roles], c: char) -> Roles {
    table.get(c as usize).copied().unwrap_or_default()
}

pub fn may_be_in(text: &str) -> bool {
    sequences(text).next().is_some()
}

/// Returns each C1 control character, and the characters that one encoding would make a UTF-8
/// sequence of.
pub fn sequences(text: &str) -> impl Iterator<Item = Range<usize>> {
    let table = &ROLES[..];
    let mut chars = text.chars();
    let offset = |chars: &Chars| text.len() - chars.as_str().len();
    std::iter::from_fn(move || {
        while let Some(c) = chars.next() {
            if c.is_ascii() {
                let rest = chars.as_str();
                chars = rest[encoding_rs::Encoding::ascii_valid_up_to(rest.as_bytes())..].chars();
            } else if let Some(rest) = after_sequence(table, c, chars.clone()) {
                let start = offset(&chars) - c.len_utf8();
                chars = rest;
                return Some(start..offset(&chars));
            }
        }
        None
    })
}

/// Returns what follows the sequence that `first` begins, if it begins one.
#[inline]
fn after_sequence<'a>(table: &[Roles], first: char, mut rest: Chars<'a>) -> Option<Chars<'a>> {
    if first <= '\u{9f}' {
        return Some(rest);
    }
    let Roles { begins, .. } = roles(table, first);
    let mut encodings = begins[0] | begins[1] | begins[2];
    let mut is_evident = matches!(first, 'Â' | 'Ã');
    for begins in begins {
        let next = rest.next()?;
        // A no-break space may have become a plain one, and an undefined byte a question mark.
        if !matches!(next, ' ' | '?' | '\u{fffd}') {
            encodings &= roles(table, next).continues;
            is_evident = true;
        }
        if encodings == 0 {
            break;
        }
        if encodings & begins != 0 && (is_evident || next == '\u{fffd}') {
            return Some(rest);
        }
    }
    None
}

/// Returns an offset at or before `limit` that splits neither a character nor a sequence of
/// mojibake.
pub fn boundary_before(text: &str, limit: usize) -> usize {
    let limit = text.floor_char_boundary(limit);
    let in_windows_1252 = |c: char| roles(&ROLES, c).continues & 1 != 0;
    text[..limit]
        .char_indices()
        .rev()
        .take(4)
        .find(|(_, c)| !in_windows_1252(*c))
        .map_or(limit, |(at, _)| at)
}
