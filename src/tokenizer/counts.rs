//! The table of pre-tokens and their counts, which is all that a trainer sees of a corpus.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::{self, BufRead};

use xxhash_rust::xxh3::xxh3_64;

use super::LONGEST_PRE_TOKEN;

#[derive(Clone, Default)]
pub struct Counts {
    bytes: Vec<u8>,
    /// Where each pre-token ends in `bytes`, and its count.
    entries: Vec<(usize, u64)>,
}

impl Counts {
    /// Appends a pre-token of at most [`LONGEST_PRE_TOKEN`] bytes.
    pub fn push(&mut self, pre_token: &[u8], count: u64) {
        assert!((1..=LONGEST_PRE_TOKEN).contains(&pre_token.len()));
        self.bytes.extend_from_slice(pre_token);
        self.entries.push((self.bytes.len(), count));
    }

    pub fn get(&self, index: usize) -> (&[u8], u64) {
        let start = index.checked_sub(1).map_or(0, |before| self.entries[before].0);
        let (end, count) = self.entries[index];
        (&self.bytes[start..end], count)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[u8], u64)> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The rest of each pre-token from each `byte` in it, and its count.
    pub(super) fn suffixes(&self, byte: u8) -> impl Iterator<Item = (&[u8], u64)> {
        let mut rest = &self.entries[..];
        memchr::memchr_iter(byte, &self.bytes).map(move |at| {
            // No pre-token is empty, which bounds how many lie before `at`.
            let near = rest.len().min(at.saturating_sub(rest[0].0) + 2);
            rest = &rest[rest[..near].partition_point(|(end, _)| *end <= at)..];
            (&self.bytes[at..rest[0].0], rest[0].1)
        })
    }

    /// The same text, with each pre-token cut into pieces of at most `longest` bytes.
    pub(super) fn cut(self, longest: usize) -> Self {
        let (mut entries, mut start) = (Vec::with_capacity(self.len()), 0);
        for (end, count) in self.entries {
            entries.extend(
                (start + longest..end).step_by(longest).chain([end]).map(|end| (end, count)),
            );
            start = end;
        }
        Self { entries, ..self }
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

/// Under a thinning of T, a pre-token with a count c below T stays with a chance of c / T, which its
/// hash decides, and then counts as T. So every pair's expected count is unchanged. This is the most
/// that it survives.
pub fn most_thinning(pre_token: &[u8], count: u64) -> u64 {
    let scaled = (u128::from(count) << 64) / (u128::from(xxh3_64(pre_token)) + 1);
    scaled.try_into().unwrap_or(u64::MAX)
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

/// Calls `visit` with each distinct pre-token of sorted runs and its count in all, holding one record of each at a time.
pub fn merge_runs(
    mut runs: Vec<impl BufRead>,
    mut visit: impl FnMut(&[u8], u64),
) -> io::Result<()> {
    let mut heads = BinaryHeap::new();
    for (index, run) in runs.iter_mut().enumerate() {
        let mut head = Head { run: index, ..Head::default() };
        if head.advance(run)? {
            heads.push(Reverse(head));
        }
    }
    let (mut pre_token, mut count) = (Vec::new(), 0);
    while let Some(mut least) = heads.peek_mut() {
        let Reverse(head) = &mut *least;
        if head.pre_token != pre_token {
            if count > 0 {
                visit(&pre_token, std::mem::take(&mut count));
            }
            std::mem::swap(&mut pre_token, &mut head.pre_token);
        }
        count += head.count;
        if !head.advance(&mut runs[head.run])? {
            PeekMut::pop(least);
        }
    }
    if count > 0 {
        visit(&pre_token, count);
    }
    Ok(())
}
