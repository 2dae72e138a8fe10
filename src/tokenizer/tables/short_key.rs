//! Packs a short pre-token into an integer, so that comparing and hashing it takes no loop.

use crate::tokenizer::split::Span;

/// A key holds up to 15 bytes, because the sixteenth is their length.
pub const MAX_KEY_BYTES: usize = 15;

const MASKS: [u128; MAX_KEY_BYTES + 2] = {
    let mut masks = [0; MAX_KEY_BYTES + 2];
    let mut length = 0;
    while length <= MAX_KEY_BYTES {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// All pre-tokens that are too long to have a key of their own get this one.
pub const LONG_KEY: u128 = (MAX_KEY_BYTES as u128 + 1) << 120;

/// Returns the key of the pre-token at `span`. Only an empty one has the key zero.
#[inline(always)]
pub fn short_key(text: &[u8], span: Span) -> u128 {
    let rest = &text[span.start as usize..];
    let bytes = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
    let length = ((span.end - span.start) as usize).min(MAX_KEY_BYTES + 1);
    (u128::from_le_bytes(bytes) & MASKS[length]) | (length as u128) << 120
}

#[cold]
fn padded(tail: &[u8]) -> [u8; 16] {
    let mut bytes = [0; 16];
    bytes[..tail.len()].copy_from_slice(tail);
    bytes
}

/// Returns the pre-token inside a key's little-endian bytes.
pub fn key_bytes(key: &[u8; 16]) -> &[u8] {
    &key[..usize::from(key[MAX_KEY_BYTES])]
}

#[inline(always)]
pub fn hash_key(key: u128) -> u64 {
    let low = key as u64 ^ 0x243f_6a88_85a3_08d3;
    let high = (key >> 64) as u64 ^ 0x9e37_79b9_7f4a_7c15;
    let product = u128::from(low) * u128::from(high);
    product as u64 ^ (product >> 64) as u64
}
