//! Turns a text into the hashes of its shingles. No shingle is ever built: each word is hashed
//! once, and a window rolls over those hashes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use wide::i8x16;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::clean::text::letters::{ASCII_LETTERS, Letter, letter};

const ODD_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ShingleUnit {
    /// Runs of letters, digits and marks, in lower case. In a script without spaces, each
    /// character.
    #[default]
    Word,
    /// Code points, just as they are.
    Character,
}

pub struct Shingler {
    unit: ShingleUnit,
    size: usize,
    hashes: Vec<u64>,
}

impl Shingler {
    pub fn new(unit: ShingleUnit, size: usize) -> Self {
        Self { unit, size, hashes: Vec::new() }
    }

    /// Returns the hashes in order, with repeats. There is always at least one.
    pub fn shingles(&mut self, text: &str) -> &[u64] {
        let Self { unit, size, hashes } = self;
        hashes.clear();
        match unit {
            ShingleUnit::Word => hash_words(text, hashes),
            ShingleUnit::Character => hashes.extend(text.chars().map(|c| absorb(0, c as u32 + 1))),
        }
        if hashes.len() >= *size {
            roll(hashes, *size);
            return hashes;
        }
        // With so few words, the symbols may be all that sets `C++` apart from `C#`.
        let hash = |seed, part: &str| xxh3_64_with_seed(part.as_bytes(), seed);
        hashes.clear();
        hashes.push(match unit {
            ShingleUnit::Word => text.to_lowercase().split_whitespace().fold(0, hash),
            ShingleUnit::Character => hash(0, text),
        });
        hashes
    }
}

/// A GPU is sent a text's units: each character as one value, or each word's hash as two.
#[cfg(feature = "gpu")]
impl Shingler {
    pub(super) fn size(&self) -> usize {
        self.size
    }

    pub(super) fn values_per_unit(&self) -> usize {
        if self.unit == ShingleUnit::Word { 2 } else { 1 }
    }

    /// Appends the units of `text`, and returns how many whole shingles they make.
    pub(super) fn append_units(&mut self, text: &str, values: &mut Vec<u32>) -> usize {
        let start = values.len();
        match self.unit {
            ShingleUnit::Word => {
                self.hashes.clear();
                hash_words(text, &mut self.hashes);
                values.extend(bytemuck::cast_slice::<_, u32>(&self.hashes));
            }
            ShingleUnit::Character if text.is_ascii() => values.extend(text.bytes().map(u32::from)),
            ShingleUnit::Character => values.extend(text.chars().map(u32::from)),
        }
        let shingles =
            ((values.len() - start) / self.values_per_unit() + 1).saturating_sub(self.size);
        if shingles == 0 {
            values.truncate(start);
        }
        shingles
    }

    pub(super) fn shingles_of_units(&mut self, values: &[u32]) -> &[u64] {
        self.hashes = match self.unit {
            ShingleUnit::Word => bytemuck::pod_collect_to_vec(values),
            ShingleUnit::Character => values.iter().map(|c| absorb(0, c + 1)).collect(),
        };
        roll(&mut self.hashes, self.size);
        &self.hashes
    }
}

fn absorb(word: u64, c: u32) -> u64 {
    (word.rotate_left(23) ^ u64::from(c)).wrapping_mul(ODD_MULTIPLIER)
}

fn mix(hash: u64) -> u64 {
    let hash = (hash ^ (hash >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    hash ^ (hash >> 32)
}

const BLOCK_BYTES: usize = 64;
/// A word's first bytes are hashed in a fixed number of steps, so that no branch depends on them.
const HEAD_BYTES: usize = 8;

fn hash_words(text: &str, words: &mut Vec<u64>) {
    let mut at = 0;
    while at < text.len() {
        let block = text.as_bytes()[at..].first_chunk();
        at += match block.map_or(0, |block| hash_ascii_words(block, words)) {
            0 => hash_any_words(&text[at..], words),
            passed => passed,
        };
    }
}

/// Hashes the words that end within the first [`BLOCK_BYTES`], if those bytes are all ASCII, and
/// returns how many bytes it has consumed. No word's hash depends on another's, so the processor
/// can compute several at once.
fn hash_ascii_words(block: &[u8; BLOCK_BYTES + HEAD_BYTES], words: &mut Vec<u64>) -> usize {
    let mut letters = 0u64;
    let mut wide_bytes = 0;
    for (index, bytes) in block.as_chunks::<16>().0.iter().enumerate() {
        let bytes: i8x16 = bytemuck::cast(*bytes);
        let within = |bytes: i8x16, first: u8, last: u8| {
            bytes.simd_gt(i8x16::splat(first as i8 - 1))
                & i8x16::splat(last as i8 + 1).simd_gt(bytes)
        };
        let found = within(bytes | i8x16::splat(0x20), b'a', b'z') | within(bytes, b'0', b'9');
        letters |= u64::from(found.to_bitmask()) << (16 * index);
        wide_bytes |= bytes.to_bitmask();
    }
    let passed = BLOCK_BYTES - letters.leading_ones() as usize;
    if wide_bytes != 0 || passed == 0 {
        return 0;
    }
    letters &= u64::MAX >> (BLOCK_BYTES - passed);
    let mut starts = letters & !(letters << 1);
    let mut ends = !letters & letters << 1;
    words.extend((0..starts.count_ones()).map(|_| {
        let start = starts.trailing_zeros() as usize % BLOCK_BYTES;
        let end = ends.trailing_zeros() as usize;
        starts &= starts - 1;
        ends &= ends - 1;
        // This bit makes a letter lower case, and digits have it already.
        let head =
            u64::from_le_bytes(*block[start..].first_chunk().expect("there are spare bytes"))
                | 0x2020_2020_2020_2020;
        // Zeros before a word leave its hash as it is.
        let head = head << (8 * HEAD_BYTES.saturating_sub(end - start));
        let word = head.to_le_bytes().into_iter().fold(0, |word, byte| absorb(word, byte.into()));
        let tail = block.get(start + HEAD_BYTES..end).unwrap_or_default();
        tail.iter().fold(word, |word, byte| absorb(word, (byte | 0x20).into()))
    }));
    passed
}

/// Hashes the words that begin within the first [`BLOCK_BYTES`], and returns how many bytes it has
/// consumed.
fn hash_any_words(text: &str, words: &mut Vec<u64>) -> usize {
    let bytes = text.as_bytes();
    let mut at = 0;
    let mut word = 0;
    let mut found = [0; BLOCK_BYTES + 2];
    let mut count = 0;
    while at < bytes.len() && (at < BLOCK_BYTES || word != 0) {
        // This is written whether or not the word ends here, since a branch would be mispredicted
        // at each end.
        found[count] = word;
        if let Some(&c) = ASCII_LETTERS.get(usize::from(bytes[at])) {
            count += usize::from((c == 0) & (word != 0));
            word = std::hint::select_unpredictable(c == 0, 0, absorb(word, c.into()));
            at += 1;
            continue;
        }
        let c = text[at..].chars().next().expect("there is a byte left");
        at += c.len_utf8();
        match letter(c) {
            Letter::Joined(c) => word = absorb(word, c.into()),
            Letter::Gap => count += usize::from(std::mem::take(&mut word) != 0),
            Letter::Alone(c) => {
                count += usize::from(std::mem::take(&mut word) != 0);
                found[count] = absorb(0, c.into());
                count += 1;
            }
        }
    }
    words.extend(&found[..count]);
    words.extend((word != 0).then_some(word));
    at
}

/// Replaces the hashes of words or characters with one hash for each window of `size` of them.
fn roll(hashes: &mut Vec<u64>, size: usize) {
    hashes.iter_mut().for_each(|hash| *hash = mix(*hash));
    let enter = |window: u64, unit: u64| window.wrapping_mul(ODD_MULTIPLIER).wrapping_add(unit);
    let weight_of_first = ODD_MULTIPLIER.wrapping_pow(size as u32 - 1);
    let shingles = hashes.len() - size + 1;
    let mut window = hashes[..size - 1].iter().copied().fold(0, enter);
    for start in 0..shingles {
        window = enter(window, hashes[start + size - 1]);
        let first = std::mem::replace(&mut hashes[start], mix(window));
        window = window.wrapping_sub(first.wrapping_mul(weight_of_first));
    }
    hashes.truncate(shingles);
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(200))]

        #[test]
        fn words_are_hashed_as_they_are_one_character_at_a_time(
            text in "([a-zA-Z0-9]{0,12}[ -~\0\n]|[a-z]{70}|[ -~]{40}|[éЖ語—]){0,30}",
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
