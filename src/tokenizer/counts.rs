//! The table of pre-tokens and their counts, which is all that a trainer sees of a corpus.

use std::io::{self, BufRead};

use xxhash_rust::xxh3::xxh3_64;

use super::MAX_PRE_TOKEN_BYTES;
use super::key::SHORT;

#[derive(Clone, Default)]
pub struct Counts {
    bytes: Vec<u8>,
    /// Where each pre-token ends in `bytes`, and its count.
    entries: Vec<(usize, u64)>,
}

impl Counts {
    /// Appends a pre-token of at most [`MAX_PRE_TOKEN_BYTES`] bytes.
    pub fn push(&mut self, pre_token: &[u8], count: u64) {
        assert!((1..=MAX_PRE_TOKEN_BYTES).contains(&pre_token.len()));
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
pub fn max_thinning(pre_token: &[u8], count: u64) -> u64 {
    let scaled = (u128::from(count) << 64) / (u128::from(xxh3_64(pre_token)) + 1);
    scaled.try_into().unwrap_or(u64::MAX)
}

/// The next record of a run.
#[derive(Clone, Default)]
struct Head {
    /// The first 15 bytes, and the length up to 16. They settle the order of all but long pre-tokens.
    key: u128,
    /// Those after the first 15.
    tail: Vec<u8>,
    count: u64,
}

/// The key of a run that has ended, which no length makes.
const ENDED: u128 = u128::MAX;

impl Head {
    fn advance(&mut self, run: &mut impl BufRead) -> io::Result<()> {
        self.tail.clear();
        if run.fill_buf()?.is_empty() {
            self.key = ENDED;
            return Ok(());
        }
        let (mut length, mut count, mut key) = ([0; 2], [0; 8], [0; 16]);
        run.read_exact(&mut length)?;
        run.read_exact(&mut count)?;
        let length = usize::from(u16::from_le_bytes(length));
        run.read_exact(&mut key[..length.min(SHORT)])?;
        key[SHORT] = length.min(SHORT + 1) as u8;
        if length > SHORT {
            self.tail.resize(length - SHORT, 0);
            run.read_exact(&mut self.tail)?;
        }
        (self.key, self.count) = (u128::from_be_bytes(key), u64::from_le_bytes(count));
        Ok(())
    }

    fn is_before(&self, other: &Self) -> bool {
        if !self.tail.is_empty() && self.key == other.key {
            self.tail < other.tail
        } else {
            self.key < other.key
        }
    }
}

/// Calls `visit` with each distinct pre-token of sorted runs and its count in all, holding one record of each at a time.
pub fn merge_runs(
    mut runs: Vec<impl BufRead>,
    mut visit: impl FnMut(&[u8], u64),
) -> io::Result<()> {
    let mut heads = vec![Head::default(); runs.len()];
    heads.iter_mut().zip(&mut runs).try_for_each(|(head, run)| head.advance(run))?;
    // A tournament, which mispredicts less than a heap: node n names the winner of nodes 2n and 2n + 1.
    let mut winners: Vec<_> = (0..runs.len()).chain(0..runs.len()).collect();
    let play = |winners: &mut [usize], heads: &[Head], node: usize| {
        let (left, right) = (winners[2 * node], winners[2 * node + 1]);
        winners[node] =
            std::hint::select_unpredictable(heads[right].is_before(&heads[left]), right, left);
    };
    (1..runs.len()).rev().for_each(|node| play(&mut winners, &heads, node));

    let (mut first, mut pre_token) = (Head::default(), Vec::new());
    while let Some(&least) = winners.get(1).filter(|least| heads[**least].key != ENDED) {
        (first.key, first.count) = (heads[least].key, 0);
        first.tail.clone_from(&heads[least].tail);
        while let run = winners[1]
            && !first.is_before(&heads[run])
        {
            first.count += heads[run].count;
            heads[run].advance(&mut runs[run])?;
            let mut node = (runs.len() + run) / 2;
            while node > 0 {
                play(&mut winners, &heads, node);
                node /= 2;
            }
        }
        pre_token.clear();
        pre_token.extend(&first.key.to_be_bytes()[..SHORT.min(first.key as u8 as usize)]);
        pre_token.extend(&first.tail);
        visit(&pre_token, first.count);
    }
    Ok(())
}
