//! Short pre-tokens packed into an integer, so that comparing and hashing one takes no loop.

use crate::tokenizer::split::Span;

/// The most bytes that a key holds. The sixteenth is its length.
pub const SHORT: usize = 15;

const MASKS: [u128; SHORT + 2] = {
    let (mut masks, mut length) = ([0; SHORT + 2], 0);
    while length <= SHORT {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

/// The key of every pre-token that is too long to have its own.
pub const LONG_KEY: u128 = (SHORT as u128 + 1) << 120;

/// The key of the pre-token at `span`. Only an empty one has the key zero.
#[inline(always)]
pub fn short_key(text: &[u8], span: Span) -> u128 {
    let rest = &text[span.start as usize..];
    let bytes = rest.first_chunk().copied().unwrap_or_else(|| padded(rest));
    let length = ((span.end - span.start) as usize).min(SHORT + 1);
    (u128::from_le_bytes(bytes) & MASKS[length]) | (length as u128) << 120
}

#[cold]
fn padded(tail: &[u8]) -> [u8; 16] {
    let mut bytes = [0; 16];
    bytes[..tail.len()].copy_from_slice(tail);
    bytes
}

/// The pre-token inside a key's little-endian bytes.
pub fn key_bytes(key: &[u8; 16]) -> &[u8] {
    &key[..usize::from(key[SHORT])]
}

#[inline(always)]
pub fn hash_key(key: u128) -> u64 {
    let (low, high) =
        (key as u64 ^ 0x243f_6a88_85a3_08d3, (key >> 64) as u64 ^ 0x9e37_79b9_7f4a_7c15);
    let product = u128::from(low) * u128::from(high);
    product as u64 ^ (product >> 64) as u64
}
