//! The table of pre-tokens and their counts, which is all that a trainer sees of a corpus.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::io::{self, BufRead};

use xxhash_rust::xxh3::xxh3_64;

use super::LONGEST_PRE_TOKEN;
use super::key::SHORT;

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
    /// The first 15 bytes, and the length up to 16. They settle the order of all but long pre-tokens.
    key: u128,
    /// Those after the first 15, if any. `None` compares without a call.
    tail: Option<Vec<u8>>,
    count: u64,
    run: usize,
}

impl Head {
    fn advance(&mut self, run: &mut impl BufRead) -> io::Result<bool> {
        if run.fill_buf()?.is_empty() {
            return Ok(false);
        }
        let (mut length, mut count, mut key) = ([0; 2], [0; 8], [0; 16]);
        run.read_exact(&mut length)?;
        run.read_exact(&mut count)?;
        let length = usize::from(u16::from_le_bytes(length));
        run.read_exact(&mut key[..length.min(SHORT)])?;
        key[SHORT] = length.min(SHORT + 1) as u8;
        self.tail = (length > SHORT).then(|| vec![0; length - SHORT]);
        run.read_exact(self.tail.as_deref_mut().unwrap_or_default())?;
        (self.key, self.count) = (u128::from_be_bytes(key), u64::from_le_bytes(count));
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
    let mut pre_token = Vec::new();
    while let Some(Reverse(first)) = heads.peek() {
        let (key, mut count) = (first.key, 0);
        pre_token.clear();
        pre_token.extend(&key.to_be_bytes()[..SHORT.min(key as u8 as usize)]);
        pre_token.extend(first.tail.as_deref().unwrap_or_default());
        while let Some(mut least) = heads.peek_mut()
            && least.0.key == key
            && least.0.tail.as_ref().is_none_or(|tail| *tail == pre_token[SHORT..])
        {
            let Reverse(head) = &mut *least;
            count += head.count;
            if !head.advance(&mut runs[head.run])? {
                PeekMut::pop(least);
            }
        }
        visit(&pre_token, count);
    }
    Ok(())
}
