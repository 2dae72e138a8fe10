//! Turns a text into the hashes of its shingles. No shingle is ever built: each word is hashed
//! once, and a window rolls over those hashes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::word_hashes::{ODD_MULTIPLIER, absorb, hash_words};
use crate::simd::vectorized;

/// A window of up to this many units is hashed anew more quickly than it is rolled.
const MAX_DIRECT_UNITS: usize = 6;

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

#[inline(always)]
fn mix(hash: u64) -> u64 {
    let hash = (hash ^ (hash >> 32)).wrapping_mul(0xd6e8_feb8_6659_fd93);
    hash ^ (hash >> 32)
}

fn mix_all(hashes: &mut [u64]) {
    vectorized(
        #[inline(always)]
        || {
            for hash in hashes {
                *hash = mix(*hash);
            }
        },
    )
}

/// Replaces the hashes of words or characters with one hash for each window of `size` of them.
fn roll(hashes: &mut Vec<u64>, size: usize) {
    let shingles = hashes.len() - size + 1;
    mix_all(hashes);
    if size <= MAX_DIRECT_UNITS {
        hash_each_window(hashes, size, shingles);
    } else {
        roll_window(hashes, size, shingles);
    }
    hashes.truncate(shingles);
    mix_all(hashes);
}

#[inline(always)]
fn enter(window: u64, unit: u64) -> u64 {
    window.wrapping_mul(ODD_MULTIPLIER).wrapping_add(unit)
}

fn roll_window(hashes: &mut [u64], size: usize, shingles: usize) {
    let weight_of_leaving = ODD_MULTIPLIER.wrapping_pow(size as u32);
    let mut window = hashes[..size].iter().copied().fold(0, enter);
    for start in 0..shingles - 1 {
        let leaving = std::mem::replace(&mut hashes[start], window).wrapping_mul(weight_of_leaving);
        window = enter(window, hashes[start + size].wrapping_sub(leaving));
    }
    hashes[shingles - 1] = window;
}

/// Gives the same hashes as [`roll_window`], but computes many of them side by side.
fn hash_each_window(hashes: &mut Vec<u64>, size: usize, shingles: usize) {
    const LANES: usize = 32;
    hashes.extend([0; LANES]);
    vectorized(
        #[inline(always)]
        || {
            for start in (0..shingles).step_by(LANES) {
                let mut windows: [u64; LANES] =
                    *hashes[start..].first_chunk().expect("it is padded");
                for offset in 1..size {
                    for (window, unit) in windows.iter_mut().zip(&hashes[start + offset..][..LANES])
                    {
                        *window = enter(*window, *unit);
                    }
                }
                hashes[start..][..LANES].copy_from_slice(&windows);
            }
        },
    )
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(100))]

        #[test]
        fn a_shingle_is_a_polynomial_of_its_own_units(
            mut hashes in prop::collection::vec(any::<u64>(), 12..100),
            size in 1..=12usize,
        ) {
            let of_window = |units: &[u64]| mix(units.iter().copied().map(mix).fold(0, enter));
            let expected: Vec<_> = hashes.windows(size).map(of_window).collect();
            roll(&mut hashes, size);
            prop_assert_eq!(hashes, expected);
        }
    }
}
