//! The table of pre-tokens and their counts, which is all that a trainer sees of a corpus.

use xxhash_rust::xxh3::xxh3_64;

/// Longer pre-tokens are cut for training. They are noise, and would hold a trainer's memory.
pub const MAX_PRE_TOKEN_BYTES: usize = 4096;

#[derive(Clone, Default)]
pub struct Counts {
    bytes: Vec<u8>,
    /// Holds where each pre-token ends in `bytes`, and its count.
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

    /// Returns each suffix of a pre-token that begins with `byte`, with that pre-token's count.
    pub(in crate::tokenizer) fn suffixes(&self, byte: u8) -> impl Iterator<Item = (&[u8], u64)> {
        let mut rest = &self.entries[..];
        memchr::memchr_iter(byte, &self.bytes).map(move |at| {
            // No pre-token is empty, which bounds how many lie before `at`.
            let near = rest.len().min(at.saturating_sub(rest[0].0) + 2);
            rest = &rest[rest[..near].partition_point(|(end, _)| *end <= at)..];
            (&self.bytes[at..rest[0].0], rest[0].1)
        })
    }

    /// Cuts each pre-token into pieces of at most `longest` bytes, which keep its count.
    pub(in crate::tokenizer) fn cut(self, longest: usize) -> Self {
        let mut entries = Vec::with_capacity(self.len());
        let mut start = 0;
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

    /// Returns the length of all distinct pre-tokens together.
    pub fn total_bytes(&self) -> usize {
        self.bytes.len()
    }
}

/// Returns the largest thinning under which the pre-token is kept. Under a thinning of T, a
/// pre-token with a count c below T is kept with a probability of c / T, which its hash decides,
/// and then counts as T. Every pair's expected count is therefore unchanged.
pub fn max_thinning(pre_token: &[u8], count: u64) -> u64 {
    let scaled = (u128::from(count) << 64) / (u128::from(xxh3_64(pre_token)) + 1);
    scaled.try_into().unwrap_or(u64::MAX)
}
