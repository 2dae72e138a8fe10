//! Counts pre-tokens into sorted runs.

use std::hash::BuildHasher;
use std::io::{self, Write};

use hashbrown::{HashMap, HashTable};

use super::key::{LONG_KEY, key_bytes, short_key};
use super::split::Span;

/// Longer pre-tokens are cut for training. They are noise, and would hold a trainer's memory.
pub const LONGEST_PRE_TOKEN: usize = 4096;

/// Counts the pre-tokens of the texts given to it.
#[derive(Default)]
pub struct Counter {
    short: HashMap<u128, u64>,
    long: LongCounts,
    /// How many pre-tokens were over [`LONGEST_PRE_TOKEN`].
    pub cut: u64,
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
        for &span in spans {
            let key = short_key(text, span);
            if key != LONG_KEY {
                *self.short.entry(key).or_default() += 1;
                continue;
            }
            let pre_token = &text[span.range()];
            self.cut += u64::from(pre_token.len() > LONGEST_PRE_TOKEN);
            pre_token.chunks(LONGEST_PRE_TOKEN).for_each(|piece| self.long.add(piece));
        }
    }

    /// About how many bytes it holds.
    pub fn memory(&self) -> usize {
        self.short.allocation_size() + self.long.entries.allocation_size() + self.long.bytes.len()
    }

    /// Writes the counts as a run, sorted by pre-token, for [`merge_runs`](super::merge_runs).
    pub fn write_run(self, out: &mut impl Write) -> io::Result<()> {
        let mut short: Vec<_> = self.short.into_iter().map(|(k, n)| (k.to_le_bytes(), n)).collect();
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
