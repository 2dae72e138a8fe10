//! A file spells byte-level tokens in GPT-2's alphabet, which has a printable stand-in for each of
//! the 256 bytes.

/// A printable byte stands for itself. The other 68 take the code points from 256 up.
const fn is_printable(byte: u8) -> bool {
    matches!(byte, 33..=126 | 161..=172 | 174..=255)
}

/// Lists the bytes in the order of their stand-ins, which is the order of their ids.
pub const BYTES_IN_ID_ORDER: [u8; 256] = {
    let mut order = [0; 256];
    let mut printable = 0;
    let mut other = 188;
    let mut byte = 0;
    while byte < 256 {
        let next = if is_printable(byte as u8) { &mut printable } else { &mut other };
        order[*next] = byte as u8;
        *next += 1;
        byte += 1;
    }
    order
};

/// Gives each byte's index in [`BYTES_IN_ID_ORDER`].
pub const ID_OF_BYTE: [u8; 256] = {
    let mut ids = [0; 256];
    let mut id = 0;
    while id < 256 {
        ids[BYTES_IN_ID_ORDER[id] as usize] = id as u8;
        id += 1;
    }
    ids
};

pub fn stand_in(byte: u8) -> char {
    if is_printable(byte) {
        return char::from(byte);
    }
    char::from_u32(u32::from(ID_OF_BYTE[usize::from(byte)]) + 68).expect("below the surrogates")
}

pub fn spell(bytes: &[u8]) -> String {
    bytes.iter().copied().map(stand_in).collect()
}

pub fn byte_of(stand_in: char) -> Option<u8> {
    match u32::from(stand_in) {
        code @ 0..=255 if is_printable(code as u8) => Some(code as u8),
        code @ 256..=323 => Some(BYTES_IN_ID_ORDER[code as usize - 68]),
        _ => None,
    }
}

/// Returns the bytes that `token` spells, or `None` if one of its characters stands for no byte.
pub fn unspell(token: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(token.len());
    token.chars().try_for_each(|c| byte_of(c).map(|byte| bytes.push(byte)))?;
    Some(bytes)
}
