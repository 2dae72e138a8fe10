//! Counts pre-tokens into sorted runs.

use std::hash::BuildHasher;
use std::io::{self, Write};
use std::ops::Range;

use hashbrown::HashTable;

use super::counts::MAX_PRE_TOKEN_BYTES;
use crate::memory::prefetch;
use crate::simd::padded_block;
use crate::tokenizer::split::Span;
use crate::tokenizer::tables::{LONG_KEY, key_bytes, short_key};

/// Counts the pre-tokens of the texts given to it.
#[derive(Default)]
pub struct Counter {
    short: ShortCounts,
    long: LongCounts,
    /// Counts the pre-tokens that were cut because they exceeded [`MAX_PRE_TOKEN_BYTES`].
    pub cut: u64,
}

/// This many pre-tokens are looked up together, so that their cache misses overlap.
const BATCH: usize = 512;

/// Entries are in the order first seen, which keeps the common ones on few pages of memory.
struct ShortCounts {
    /// The first entry is a blank, which matches no key.
    entries: Vec<([u8; 16], u64)>,
    /// This is a hash table with linear probing, kept under half full. A slot holds an entry's
    /// index, or zero if it is empty.
    slots: Vec<u32>,
    hasher: hashbrown::DefaultHashBuilder,
    lookups: Box<Lookups>,
}

/// Holds, for each pre-token of a batch, its key, the slot of its hash, and that slot's entry.
struct Lookups {
    keys: [u128; BATCH],
    homes: [u32; BATCH],
    found: [u32; BATCH],
    /// Lists the pre-tokens whose slot has another key.
    others: [u16; BATCH],
}

impl Default for ShortCounts {
    fn default() -> Self {
        let lookups = Lookups { keys: [0; _], homes: [0; _], found: [0; _], others: [0; _] };
        Self {
            entries: vec![Default::default()],
            slots: Vec::new(),
            hasher: Default::default(),
            lookups: Box::new(lookups),
        }
    }
}

impl ShortCounts {
    /// Counts up to [`BATCH`] pre-tokens, and hands those without a key to `add_long`.
    #[inline(never)]
    fn add(&mut self, text: &[u8], spans: &[Span], mut add_long: impl FnMut(Span)) {
        while 2 * (self.entries.len() + spans.len()) >= self.slots.len() {
            self.grow();
        }
        let entries = &mut self.entries;
        let slots = &mut self.slots[..];
        let mask = slots.len() - 1;
        let Lookups { keys, homes, found, others } = &mut *self.lookups;
        let hasher = self.hasher.clone();
        let count = spans.len().min(BATCH);
        for index in 0..count {
            keys[index] = short_key(text, spans[index]);
            let home = hasher.hash_one(keys[index]) as usize & mask;
            prefetch(&slots[home]);
            homes[index] = home as u32;
        }
        for index in 0..count {
            found[index] = slots[homes[index] as usize & mask];
            // One entry in three lies in two cache lines.
            let (key, count) = &entries[found[index] as usize];
            prefetch(key);
            prefetch(count);
        }
        // Most keys are in their own slot. The others wait, since a branch would be mispredicted.
        let mut other_count = 0;
        let known = &mut entries[..];
        for index in 0..count {
            let (key, count) = &mut known[found[index] as usize];
            let is_found = u128::from_le_bytes(*key) == keys[index];
            *count += u64::from(is_found);
            others[other_count % BATCH] = index as u16;
            other_count += usize::from(!is_found);
        }
        let others = others[..other_count].iter().map(|index| usize::from(*index));
        for index in others.clone() {
            prefetch(&entries[slots[(homes[index] as usize + 1) & mask] as usize]);
        }
        for index in others {
            let key = keys[index];
            if key == LONG_KEY {
                add_long(spans[index]);
                continue;
            }
            let mut slot = homes[index] as usize;
            while slots[slot] != 0 && entries[slots[slot] as usize].0 != key.to_le_bytes() {
                slot = (slot + 1) & mask;
            }
            if slots[slot] == 0 {
                slots[slot] = entries.len() as u32;
                entries.push((key.to_le_bytes(), 0));
            }
            entries[slots[slot] as usize].1 += 1;
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; (2 * self.slots.len()).max(64)];
        let mask = self.slots.len() - 1;
        for ((key, _), index) in self.entries.iter().zip(0..).skip(1) {
            let mut slot = self.hasher.hash_one(u128::from_le_bytes(*key)) as usize & mask;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & mask;
            }
            self.slots[slot] = index;
        }
    }
}

/// Keeps its keys in one buffer, to spare an allocation for each.
#[derive(Default)]
struct LongCounts {
    bytes: Vec<u8>,
    entries: HashTable<(Range<usize>, u64)>,
    hasher: hashbrown::DefaultHashBuilder,
}

impl LongCounts {
    #[inline(never)]
    fn add(&mut self, pre_token: &[u8]) {
        let Self { bytes, entries, hasher } = self;
        let entry = entries.entry(
            hasher.hash_one(pre_token),
            |(range, _)| bytes[range.clone()] == *pre_token,
            |(range, _)| hasher.hash_one(&bytes[range.clone()]),
        );
        let mut entry = entry.or_insert_with(|| {
            bytes.extend_from_slice(pre_token);
            (bytes.len() - pre_token.len()..bytes.len(), 0)
        });
        entry.get_mut().1 += 1;
    }
}

impl Counter {
    pub fn add(&mut self, text: &str, spans: &[Span]) {
        let text = text.as_bytes();
        for batch in spans.chunks(BATCH) {
            self.short.add(text, batch, |span| {
                let pre_token = &text[span.range()];
                self.cut += u64::from(pre_token.len() > MAX_PRE_TOKEN_BYTES);
                pre_token.chunks(MAX_PRE_TOKEN_BYTES).for_each(|piece| self.long.add(piece));
            });
        }
    }

    /// Estimates the bytes that the counter holds.
    pub fn memory(&self) -> usize {
        size_of_val(&self.short.entries[1..])
            + size_of_val(&self.short.slots[..])
            + self.long.entries.allocation_size()
            + self.long.bytes.len()
    }

    /// Writes the counts as a run, sorted by pre-token, for
    /// [`merge_runs`](super::runs::merge_runs).
    pub fn write_run(self, out: &mut impl Write) -> io::Result<()> {
        let mut short = self.short.entries;
        short.swap_remove(0);
        short.sort_unstable_by_key(|(key, _)| u128::from_be_bytes(*key));
        let LongCounts { bytes, entries, .. } = self.long;
        // Comparing the first bytes as an integer settles most pairs without reading `bytes`.
        let with_prefix = |(range, count): (Range<usize>, u64)| {
            let pre_token = &bytes[range];
            (u128::from_be_bytes(*padded_block(pre_token, &mut [0; _])), pre_token, count)
        };
        let mut long: Vec<_> = entries.into_iter().map(with_prefix).collect();
        long.sort_unstable();
        let long = long.into_iter().map(|(_, pre_token, count)| (pre_token, count));

        let short = short.iter().map(|(key, count)| (key_bytes(key), *count));
        let mut record = Vec::new();
        for (pre_token, count) in itertools::merge(short, long) {
            record.clear();
            record.extend((pre_token.len() as u16).to_le_bytes());
            record.extend(count.to_le_bytes());
            record.extend(pre_token);
            out.write_all(&record)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use proptest::prelude::*;

    use super::*;
    use crate::testing::seeded;
    use crate::tokenizer::training::runs::merge_runs;

    proptest! {
        #![proptest_config(seeded(30))]

        /// Many of the words share their first 15 bytes, or differ only by a final NUL.
        #[test]
        fn merged_runs_give_each_count_in_order(
            tasks in prop::collection::vec(
                prop::collection::vec("(a{12})?[\0abc]{1,6}", 0..900),
                0..7,
            ),
        ) {
            let mut expected = BTreeMap::<_, u64>::new();
            let mut runs = Vec::new();
            for words in &tasks {
                let mut counter = Counter::default();
                let mut spans = Vec::<Span>::new();
                let mut run = Vec::new();
                for word in words {
                    let start = spans.last().map_or(0, |span| span.end);
                    spans.push(Span::new(start, start + word.len() as u32));
                    *expected.entry(word.as_bytes().to_vec()).or_default() += 1;
                }
                counter.add(&words.concat(), &spans);
                counter.write_run(&mut run).unwrap();
                runs.push(io::Cursor::new(run));
            }
            let mut merged = Vec::new();
            merge_runs(runs, |word, count| merged.push((word.to_vec(), count))).unwrap();
            prop_assert_eq!(merged, Vec::from_iter(expected));
        }
    }
}
