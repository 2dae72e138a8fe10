//! Hashes each word of a text, in lower case. A hash takes its characters one after another, so the
//! speed comes from hashing several words side by side, and from never branching at a word's end.

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::LazyLock;

use crate::clean::text::letters::{Letter, letter};
use crate::simd::{mask_of, padded_block, vectorized};

pub const ODD_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

const BLOCK_BYTES: usize = 64;
/// A word's first bytes are read as one integer.
const HEAD_BYTES: usize = 8;
/// This bit makes an ASCII letter lower case, and digits have it already.
const LOWER_CASE: u64 = 0x2020_2020_2020_2020;
/// This many heads are hashed side by side.
const LANES: usize = 16;
const MAX_WAITING_WORDS: usize = 256;
/// Marks a character that is a word by itself.
const ALONE: u32 = 1 << 31;

/// A block comes with the bytes that a word or a character at its end may reach.
type Block = [u8; BLOCK_BYTES + HEAD_BYTES];

/// Holds [`code_of`] for the Basic Multilingual Plane.
static CODES: LazyLock<Vec<u32>> = LazyLock::new(|| (0..1 << 16).map(code_of).collect());

/// Returns what a word's hash takes in for a code point, or zero if that is in no word.
fn code_of(code_point: u32) -> u32 {
    match char::from_u32(code_point).map_or(Letter::Gap, letter) {
        Letter::Joined(c) => c.into(),
        Letter::Alone(c) => u32::from(c) | ALONE,
        Letter::Gap => 0,
    }
}

#[inline(always)]
pub fn absorb(word: u64, c: u32) -> u64 {
    (word.rotate_left(23) ^ u64::from(c)).wrapping_mul(ODD_MULTIPLIER)
}

/// Appends the hash of each word of `text`.
pub fn hash_words(text: &str, words: &mut Vec<u64>) {
    vectorized(
        #[inline(always)]
        || {
            let text = text.as_bytes();
            let mut waiting = AsciiWords::new();
            // This is the hash so far of a word that the last block has left open, or else zero.
            let mut open = 0;
            let mut at = 0;
            let mut spare = [0; _];
            while at < text.len() {
                let block: &Block = padded_block(&text[at..], &mut spare);
                let bytes = block.first_chunk().expect("a block has spare bytes");
                let letters = mask_of(bytes, |byte| {
                    (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 26)
                });
                if letters == u64::MAX || mask_of(bytes, |byte| byte >= 0x80) != 0 {
                    waiting.hash(text, words);
                    open = hash_any_words(block, open, words);
                    at += BLOCK_BYTES;
                } else if open != 0 {
                    let rest = &bytes[..letters.trailing_ones() as usize];
                    words.push(absorb_ascii(std::mem::take(&mut open), rest));
                    at += rest.len();
                } else {
                    at += waiting.add(block, at, letters);
                    if waiting.count > MAX_WAITING_WORDS - BLOCK_BYTES / 2 {
                        waiting.hash(text, words);
                    }
                }
            }
            waiting.hash(text, words);
            words.extend((open != 0).then_some(open));
        },
    )
}

#[inline(always)]
fn absorb_ascii(word: u64, letters: &[u8]) -> u64 {
    letters.iter().fold(word, |word, byte| absorb(word, (byte | LOWER_CASE as u8).into()))
}

/// Holds ASCII words until there are enough to hash side by side.
struct AsciiWords {
    heads: [u64; MAX_WAITING_WORDS],
    count: usize,
    /// Holds the index of each word that is longer than its head, and where the rest is in the text.
    tails: [(u32, Range<u32>); MAX_WAITING_WORDS],
    tail_count: usize,
}

impl AsciiWords {
    #[inline(always)]
    fn new() -> Self {
        Self { heads: [0; _], count: 0, tails: [const { (0, 0..0) }; _], tail_count: 0 }
    }

    /// Adds the words that end within `block`, which is at `offset` in the text. Returns how many
    /// bytes that has consumed.
    #[inline(always)]
    fn add(&mut self, block: &Block, offset: usize, letters: u64) -> usize {
        let passed = BLOCK_BYTES - letters.leading_ones() as usize;
        let letters = letters & u64::MAX >> (BLOCK_BYTES - passed);
        let mut starts = letters & !(letters << 1);
        let mut ends = !letters & letters << 1;
        let Self { heads, tails, count, tail_count } = self;
        while starts != 0 {
            let start = starts.trailing_zeros() as usize;
            let end = ends.trailing_zeros() as usize;
            starts &= starts - 1;
            ends &= ends.wrapping_sub(1);
            let head = block[start..].first_chunk().expect("a block has spare bytes");
            let head = u64::from_le_bytes(*head) | LOWER_CASE;
            // Zeros before a word leave its hash as it is.
            heads[*count % MAX_WAITING_WORDS] =
                head << (8 * HEAD_BYTES.saturating_sub(end - start));
            let tail = (offset + start + HEAD_BYTES) as u32..(offset + end) as u32;
            tails[*tail_count % MAX_WAITING_WORDS] = (*count as u32, tail);
            *tail_count += usize::from(end - start > HEAD_BYTES);
            *count += 1;
        }
        passed
    }

    /// Moves the words' hashes to `words`.
    #[inline(always)]
    fn hash(&mut self, text: &[u8], words: &mut Vec<u64>) {
        if self.count == 0 {
            return;
        }
        for heads in &mut self.heads.as_chunks_mut::<LANES>().0[..self.count.div_ceil(LANES)] {
            for head in heads {
                let bytes = *head;
                let byte = |index: usize| (bytes >> (8 * index)) as u32 & 0xff;
                *head = (0..HEAD_BYTES).fold(0, |word, index| absorb(word, byte(index)));
            }
        }
        for (index, tail) in &self.tails[..self.tail_count] {
            let word = &mut self.heads[*index as usize];
            *word = absorb_ascii(*word, &text[tail.start as usize..tail.end as usize]);
        }
        words.extend_from_slice(&self.heads[..self.count]);
        self.count = 0;
        self.tail_count = 0;
    }
}

/// Takes in the characters that begin in `block`. `word` is the hash of the word that is open before
/// it, and the result that of the one that is open after it.
#[inline(always)]
fn hash_any_words(block: &Block, mut word: u64, words: &mut Vec<u64>) -> u64 {
    // Decoding at every byte is quicker than branching on each character's length.
    let mut code_points = [0; BLOCK_BYTES];
    for (at, code_point) in code_points.iter_mut().enumerate() {
        let first = u32::from(block[at]);
        let append = |high: u32, byte: u8| high << 6 | u32::from(byte & 0x3f);
        let two = append(first, block[at + 1]);
        let three = append(two, block[at + 2]);
        let four = append(three, block[at + 3]);
        *code_point = select_unpredictable(
            first < 0xe0,
            select_unpredictable(first < 0x80, first, two & 0x7ff),
            select_unpredictable(first < 0xf0, three & 0xffff, four & 0x1f_ffff),
        );
    }
    let codes = &CODES[..1 << 16];
    let bytes = block.first_chunk().expect("a block has spare bytes");
    let mut starts = mask_of(bytes, |byte| byte & 0xc0 != 0x80);
    let mut found = [0; BLOCK_BYTES];
    let mut count = 0;
    while starts != 0 {
        let code_point = code_points[starts.trailing_zeros() as usize];
        starts &= starts - 1;
        let code = codes.get(code_point as usize).copied().unwrap_or_else(|| code_of(code_point));
        let joins = code as i32 > 0;
        // This is written whether or not the word ends here.
        found[count % BLOCK_BYTES] = word;
        count += usize::from(!joins & (word != 0));
        word = select_unpredictable(joins, absorb(word, code), 0);
        if code & ALONE != 0 {
            found[count % BLOCK_BYTES] = absorb(0, code & !ALONE);
            count += 1;
        }
    }
    words.extend_from_slice(&found[..count]);
    word
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn words_are_hashed_as_they_are_one_character_at_a_time(
            text in "([a-zA-Z0-9]{0,12}[ -~\0\n]|[a-z]{70}|[ -~]{40}|[éЖ語—😀𐐀𠀀]|(a語){30}|(a ){300}){0,30}",
        ) {
            let mut expected = vec![0];
            for c in text.chars() {
                match letter(c) {
                    Letter::Joined(c) => {
                        let word = expected.last_mut().unwrap();
                        *word = absorb(*word, c.into());
                    }
                    Letter::Alone(c) => expected.extend([absorb(0, c.into()), 0]),
                    Letter::Gap => expected.push(0),
                }
            }
            expected.retain(|word| *word != 0);
            let mut words = Vec::new();
            hash_words(&text, &mut words);
            prop_assert_eq!(words, expected);
        }
    }
}
