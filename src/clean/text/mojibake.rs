//! A cheap test for whether text could be UTF-8 that was read in a one-byte encoding.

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

/// Latin-1 needs no bit: it differs from Windows-1252 only by control characters, which are suspect
/// anyway.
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
    roles
});

fn roles(table: &[Roles], c: char) -> Roles {
    table.get(c as usize).copied().unwrap_or_default()
}

/// Returns whether `text` has a C1 control character, or characters that one encoding would make a
/// UTF-8 sequence of.
pub fn may_be_in(text: &str) -> bool {
    let table = &ROLES[..];
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        if c.is_ascii() {
            let rest = chars.as_str();
            chars = rest[encoding_rs::Encoding::ascii_valid_up_to(rest.as_bytes())..].chars();
            continue;
        }
        let Roles { begins, .. } = roles(table, c);
        if c <= '\u{9f}' {
            return true;
        }
        // A no-break space may have become a plain one, and an undefined byte a question mark.
        let is_lost = |c: char| matches!(c, ' ' | '?' | '\u{fffd}');
        let mut encodings = begins[0] | begins[1] | begins[2];
        let mut is_evident = matches!(c, 'Â' | 'Ã');
        for (next, begins) in chars.clone().zip(begins) {
            if !is_lost(next) {
                encodings &= roles(table, next).continues;
                is_evident = true;
            }
            if encodings == 0 {
                break;
            }
            if encodings & begins != 0 && (is_evident || next == '\u{fffd}') {
                return true;
            }
        }
    }
    false
}

/// Returns an offset at or before `limit` that splits neither a character nor a sequence of
/// mojibake.
pub fn boundary_before(text: &str, limit: usize) -> usize {
    let limit = text.floor_char_boundary(limit);
    let in_windows_1252 =
        |c: char| roles(&ROLES, c).continues & 1 != 0 || ('\u{80}'..='\u{9f}').contains(&c);
    text[..limit]
        .char_indices()
        .rev()
        .take(4)
        .find(|(_, c)| !in_windows_1252(*c))
        .map_or(limit, |(at, _)| at)
}

/// Undoes Windows-1252 if all of `line` is UTF-8 that was misread as that, with too many sequences
/// for chance. The repair library looks for telltale pairs of characters instead, and some
/// languages, such as Armenian, have none of them.
pub fn undo_whole(line: &str) -> Option<String> {
    let (bytes, _, has_others) = WINDOWS_1252.encode(line);
    let decoded = str::from_utf8(&bytes).ok().filter(|_| !has_others)?;
    (decoded.chars().filter(|c| !c.is_ascii()).count() >= 4).then(|| decoded.to_owned())
}
