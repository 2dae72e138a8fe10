//! Maps a pair of tokens to the rank of its merge. It is a cuckoo hash table, so a lookup reads two
//! slots and has no branch. Half of all lookups find nothing, and a branch would be mispredicted.

use std::hint::select_unpredictable;

/// Marks the tag of a slot that was found by the right token's hash.
const BY_RIGHT: u32 = 1 << 31;
const EMPTY: u32 = u32::MAX;
const MAX_EVICTIONS: usize = 500;

pub struct Ranks {
    /// A slot's index is one token's hash, combined with the other's id. So the index and the one
    /// token, which is the tag, give the whole pair.
    slots: Vec<(u32, i32)>,
    seed: u64,
}

impl Ranks {
    /// `id_limit` must be above every id that is looked up. A later entry for a pair replaces an
    /// earlier one.
    pub fn new(entries: &[([u32; 2], i32)], id_limit: usize) -> Self {
        let least = (entries.len() * 9 / 4).max(id_limit).next_power_of_two();
        let attempt = |seed: u64| {
            let mut table = Self { slots: vec![(EMPTY, 0); least << (seed / 4)], seed };
            entries.iter().all(|&(pair, rank)| table.insert(pair, rank)).then_some(table)
        };
        (0..).find_map(attempt).expect("a table that is large enough has room")
    }

    #[inline(always)]
    fn index(&self, tag: u32, other: u32) -> usize {
        let mixed = u128::from(u64::from(tag) ^ self.seed << 32 ^ 0x243f_6a88_85a3_08d3)
            * 0x9e37_79b9_7f4a_7c15;
        ((mixed >> 64) as u32 ^ (mixed >> 32) as u32 ^ other) as usize & (self.slots.len() - 1)
    }

    #[inline(always)]
    pub fn get_or(&self, left: u32, right: u32, missing: i32) -> i32 {
        let (left_tag, by_left) = self.slots[self.index(left, right)];
        let (right_tag, by_right) = self.slots[self.index(right | BY_RIGHT, left)];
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
            let (old_tag, old_rank) = std::mem::replace(&mut self.slots[index], (tag, rank));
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
        fn it_finds_what_a_map_finds(entries in prop::collection::vec(([0..60u32, 0..60], 0..99), 0..900)) {
            let ranks = Ranks::new(&entries, 60);
            let map: HashMap<_, _> = entries.into_iter().collect();
            for (left, right) in itertools::iproduct!(0..60, 0..60) {
                prop_assert_eq!(ranks.get_or(left, right, -1), *map.get(&[left, right]).unwrap_or(&-1));
            }
        }
    }
}
