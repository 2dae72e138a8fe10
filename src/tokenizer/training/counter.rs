//! Counts pre-tokens into sorted runs.

use std::hash::BuildHasher;
use std::io::{self, Write};

use hashbrown::HashTable;

use super::counts::MAX_PRE_TOKEN_BYTES;
use crate::memory::prefetch;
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
const BATCH: usize = 128;

/// Entries are in the order first seen, which keeps the common ones on few pages of memory.
#[derive(Default)]
struct ShortCounts {
    entries: Vec<([u8; 16], u64)>,
    /// This is a hash table with linear probing, kept under half full. A slot holds an entry's
    /// index plus one, or zero if it is empty.
    slots: Vec<u32>,
    hasher: hashbrown::DefaultHashBuilder,
}

impl ShortCounts {
    fn add(&mut self, keys: &[u128]) {
        if 2 * (self.entries.len() + keys.len()) >= self.slots.len() {
            self.grow();
        }
        let entries = &mut self.entries;
        let slots = &mut self.slots[..];
        let mask = slots.len() - 1;
        let mut homes = [0; BATCH];
        for (home, key) in homes.iter_mut().zip(keys) {
            *home = self.hasher.hash_one(key) as usize & mask;
            prefetch(&slots[*home]);
        }
        for home in &homes[..keys.len()] {
            // One entry in three lies in two cache lines.
            if let Some((key, count)) = entries.get(slots[*home].saturating_sub(1) as usize) {
                prefetch(key);
                prefetch(count);
            }
        }
        for (&(mut slot), key) in homes.iter().zip(keys) {
            loop {
                match entries.get_mut((slots[slot] as usize).wrapping_sub(1)) {
                    Some((known, count)) if u128::from_le_bytes(*known) == *key => {
                        break *count += 1;
                    }
                    Some(_) => slot = (slot + 1) & mask,
                    None => {
                        entries.push((key.to_le_bytes(), 1));
                        break slots[slot] = entries.len() as u32;
                    }
                }
            }
        }
    }

    #[cold]
    fn grow(&mut self) {
        self.slots = vec![0; (2 * self.slots.len()).max(4 * BATCH)];
        let mask = self.slots.len() - 1;
        for ((key, _), number) in self.entries.iter().zip(1..) {
            let mut slot = self.hasher.hash_one(u128::from_le_bytes(*key)) as usize & mask;
            while self.slots[slot] != 0 {
                slot = (slot + 1) & mask;
            }
            self.slots[slot] = number;
        }
    }
}

/// Keeps its keys in one buffer, to spare an allocation for each.
#[derive(Default)]
struct LongCounts {
    bytes: Vec<u8>,
    entries: HashTable<(std::ops::Range<usize>, u64)>,
    hasher: hashbrown::DefaultHashBuilder,
}

impl LongCounts {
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
        let mut keys = [0; BATCH];
        for batch in spans.chunks(BATCH) {
            let mut short = 0;
            for &span in batch {
                let key = short_key(text, span);
                if key != LONG_KEY {
                    keys[short] = key;
                    short += 1;
                    continue;
                }
                let pre_token = &text[span.range()];
                self.cut += u64::from(pre_token.len() > MAX_PRE_TOKEN_BYTES);
                pre_token.chunks(MAX_PRE_TOKEN_BYTES).for_each(|piece| self.long.add(piece));
            }
            self.short.add(&keys[..short]);
        }
    }

    /// Estimates the bytes that the counter holds.
    pub fn memory(&self) -> usize {
        size_of_val(&self.short.entries[..])
            + size_of_val(&self.short.slots[..])
            + self.long.entries.allocation_size()
            + self.long.bytes.len()
    }

    /// Writes the counts as a run, sorted by pre-token, for
    /// [`merge_runs`](super::runs::merge_runs).
    pub fn write_run(self, out: &mut impl Write) -> io::Result<()> {
        let mut short = self.short.entries;
        short.sort_unstable_by_key(|(key, _)| u128::from_be_bytes(*key));
        let LongCounts { bytes, entries, .. } = self.long;
        let mut long: Vec<_> = entries.into_iter().map(|(range, n)| (&bytes[range], n)).collect();
        long.sort_unstable();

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
