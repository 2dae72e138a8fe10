//! Counts pre-tokens. The table of counts is all that a trainer sees of a corpus.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::hash::BuildHasher;
use std::io::{self, BufRead, Write};

use hashbrown::{HashMap, HashTable};

use super::key::{LONG_KEY, key_bytes, short_key};
use super::split::{Scratch, Splitter};
use crate::error::Result;

/// Longer pre-tokens are cut for training. They are noise, and would hold a trainer's memory.
pub const LONGEST_PRE_TOKEN: usize = 4096;

/// Counts the pre-tokens of the texts given to it.
#[derive(Default)]
pub struct Counter {
    short: HashMap<u128, u64>,
    long: LongCounts,
    scratch: Scratch,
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
    pub fn add(&mut self, splitter: &Splitter, text: &str) -> Result<()> {
        splitter.split(text, &mut self.scratch, &mut |text, spans| {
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
            Ok(())
        })
    }

    /// Writes the counts as a run, sorted by pre-token, for [`Counts::merge`].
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

/// Distinct pre-tokens, and how often each occurs.
#[derive(Default)]
pub struct Counts {
    bytes: Vec<u8>,
    /// Where each pre-token ends in `bytes`, and its count.
    entries: Vec<(usize, u64)>,
}

/// The next record of a run.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Head {
    /// The first eight bytes, which settle most comparisons.
    prefix: u64,
    pre_token: Vec<u8>,
    count: u64,
    run: usize,
}

impl Head {
    fn advance(&mut self, run: &mut impl BufRead) -> io::Result<bool> {
        if run.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let (mut length, mut count, mut prefix) = ([0; 2], [0; 8], [0; 8]);
        run.read_exact(&mut length)?;
        run.read_exact(&mut count)?;
        self.pre_token.resize(u16::from_le_bytes(length).into(), 0);
        run.read_exact(&mut self.pre_token)?;
        prefix.iter_mut().zip(&self.pre_token).for_each(|(to, from)| *to = *from);
        (self.prefix, self.count) = (u64::from_be_bytes(prefix), u64::from_le_bytes(count));
        Ok(true)
    }
}

impl Counts {
    /// Adds up sorted runs, holding one record of each at a time.
    pub fn merge(mut runs: Vec<impl BufRead>) -> io::Result<Self> {
        let mut heads = BinaryHeap::new();
        for (index, run) in runs.iter_mut().enumerate() {
            let mut head = Head { run: index, ..Head::default() };
            if head.advance(run)? {
                heads.push(Reverse(head));
            }
        }
        let mut counts = Self::default();
        while let Some(mut least) = heads.peek_mut() {
            let Reverse(head) = &mut *least;
            counts.push(&head.pre_token, head.count);
            if !head.advance(&mut runs[head.run])? {
                PeekMut::pop(least);
            }
        }
        Ok(counts)
    }

    /// Appends a pre-token of at most [`LONGEST_PRE_TOKEN`] bytes, or adds to the last if it is that one.
    pub fn push(&mut self, pre_token: &[u8], count: u64) {
        assert!((1..=LONGEST_PRE_TOKEN).contains(&pre_token.len()));
        match self.len().checked_sub(1) {
            Some(last) if self.get(last).0 == pre_token => self.entries[last].1 += count,
            _ => {
                self.bytes.extend_from_slice(pre_token);
                self.entries.push((self.bytes.len(), count));
            }
        }
    }

    pub fn get(&self, index: usize) -> (&[u8], u64) {
        let start = index.checked_sub(1).map_or(0, |before| self.entries[before].0);
        let (end, count) = self.entries[index];
        (&self.bytes[start..end], count)
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The length of all distinct pre-tokens together.
    pub fn total_bytes(&self) -> usize {
        self.bytes.len()
    }
}
