//! Maps a pair of tokens to the rank of its merge. It is a cuckoo hash table, so a lookup reads two
//! slots and has no branch. Half of all lookups find nothing, and a branch would be mispredicted.

use std::hint::select_unpredictable;

use bytemuck::{Pod, Zeroable};

use crate::error::Result;
use crate::memory::prefetch;
use crate::tokenizer::tables::{HUGE_PAGE_BYTES, HugePageArray};

/// Marks the tag of a slot that was found by the right token's hash.
const BY_RIGHT: u32 = 1 << 31;
const EMPTY: u32 = u32::MAX;
const HUGE_PAGE_SLOTS: usize = HUGE_PAGE_BYTES / size_of::<Slot>();
const MAX_EVICTIONS: usize = 500;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Slot(u32, i32);

/// A pair, and the two slots that it may be in.
pub struct Lookup {
    left: u32,
    right: u32,
    indexes: [u32; 2],
}

pub struct Ranks {
    /// A slot's index is one token's hash, combined with the other's id. So the index and the one
    /// token, which is the tag, give the whole pair.
    slots: HugePageArray<Slot>,
    mask: usize,
    seed: u64,
}

impl Ranks {
    /// `id_limit` must be above every id that is looked up. A later entry for a pair replaces an
    /// earlier one.
    pub fn new(entries: &[([u32; 2], i32)], id_limit: usize) -> Result<Self> {
        let least = (entries.len() * 9 / 4).max(id_limit).next_power_of_two();
        let mut seed = 0;
        loop {
            let length = least << (seed / 4);
            // A table gets no huge page unless it fills one.
            let padded =
                if length >= HUGE_PAGE_SLOTS / 4 { length.max(HUGE_PAGE_SLOTS) } else { length };
            let mut table = Self { slots: HugePageArray::zeroed(padded)?, mask: length - 1, seed };
            table.slots[..length].fill(Slot(EMPTY, 0));
            if entries.iter().all(|&(pair, rank)| table.insert(pair, rank)) {
                return Ok(table);
            }
            seed += 1;
        }
    }

    #[inline(always)]
    fn index(&self, tag: u32, other: u32) -> usize {
        let mixed = u128::from(u64::from(tag) ^ self.seed << 32 ^ 0x243f_6a88_85a3_08d3)
            * 0x9e37_79b9_7f4a_7c15;
        ((mixed >> 64) as u32 ^ (mixed >> 32) as u32 ^ other) as usize & self.mask
    }

    #[inline(always)]
    pub fn get_or(&self, left: u32, right: u32, missing: i32) -> i32 {
        self.finish(&self.begin(left, right), missing)
    }

    /// Starts loading a pair's slots. Many lookups that are begun together wait for memory once.
    #[inline(always)]
    pub fn begin(&self, left: u32, right: u32) -> Lookup {
        let indexes = [self.index(left, right), self.index(right | BY_RIGHT, left)];
        indexes.iter().for_each(|index| prefetch(&self.slots[*index]));
        Lookup { left, right, indexes: indexes.map(|index| index as u32) }
    }

    #[inline(always)]
    pub fn finish(&self, &Lookup { left, right, indexes }: &Lookup, missing: i32) -> i32 {
        let Slot(left_tag, by_left) = self.slots[indexes[0] as usize];
        let Slot(right_tag, by_right) = self.slots[indexes[1] as usize];
        let otherwise = select_unpredictable(right_tag == right | BY_RIGHT, by_right, missing);
        select_unpredictable(left_tag == left, by_left, otherwise)
    }

    /// Returns whether there was room.
    fn insert(&mut self, [left, right]: [u32; 2], mut rank: i32) -> bool {
        let by_right = self.index(right | BY_RIGHT, left);
        let (mut tag, mut other) = match self.slots[by_right].0 == right | BY_RIGHT {
            true => (right | BY_RIGHT, left),
            false => (left, right),
        };
        for _ in 0..MAX_EVICTIONS {
            let index = self.index(tag, other);
            let Slot(old_tag, old_rank) =
                std::mem::replace(&mut self.slots[index], Slot(tag, rank));
            if old_tag == EMPTY || old_tag == tag {
                return true;
            }
            // The pair that was there moves to its other slot.
            tag = self.index(old_tag, index as u32) as u32 | (!old_tag & BY_RIGHT);
            other = old_tag & !BY_RIGHT;
            rank = old_rank;
        }
        false
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use proptest::prelude::*;

    use super::Ranks;
    use crate::testing::seeded;

    proptest! {
        #![proptest_config(seeded(50))]

        #[test]
        fn it_finds_what_a_map_finds(
            entries in prop::collection::vec(([0..60u32, 0..60], 0..99), 0..900),
        ) {
            let ranks = Ranks::new(&entries, 60).unwrap();
            let map: HashMap<_, _> = entries.into_iter().collect();
            for (left, right) in itertools::iproduct!(0..60, 0..60) {
                let expected = *map.get(&[left, right]).unwrap_or(&-1);
                prop_assert_eq!(ranks.get_or(left, right, -1), expected);
            }
        }
    }
}
