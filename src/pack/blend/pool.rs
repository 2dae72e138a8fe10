//! What is known of a pool's size, and how far into its ranks to draw for a number of tokens.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Every rank is under this.
pub const WHOLE: u64 = 1 << 63;
const BUCKETS: u64 = 64;
/// A draw has this many documents to spare, so that some of them can make its tokens come out even.
const SPARE_DOCUMENTS: f64 = 32.0;
/// With this much text in its windows, they tell a pool's tokens per byte better than its first
/// documents, of which a few long ones may be most.
const ENOUGH_WINDOW_BYTES: u64 = 64 << 10;

/// Gives the seeded numbers of one entry's documents.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Ranks(u64);

impl Ranks {
    pub fn new(seed: u64, entry: usize) -> Self {
        Self(xxh3_64_with_seed(&(entry as u64).to_le_bytes(), seed))
    }

    /// Returns a number under [`WHOLE`]. Each copy of a document has its own.
    pub fn of(self, position: u64, copy: u32) -> u64 {
        let key = u128::from(position) << 32 | u128::from(copy);
        xxh3_64_with_seed(&key.to_le_bytes(), self.0) >> 1
    }

    /// Returns a generator for the choices about one document that do not depend on its rank.
    pub fn rng(self, position: u64, purpose: &str) -> fastrand::Rng {
        fastrand::Rng::with_seed(xxh3_64_with_seed(purpose.as_bytes(), self.of(position, u32::MAX)))
    }
}

/// What a scan without encoding tells of a pool. A document counts once for each of its copies.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct PoolSize {
    pub documents: u64,
    /// Holds the bytes of text in each of [`BUCKETS`] equal ranges of ranks.
    bytes_by_bucket: BTreeMap<u8, u64>,
    squared_bytes: f64,
    /// These count the short windows of text that were encoded, from all over the pool.
    pub window_bytes: u64,
    pub window_tokens: u64,
}

impl PoolSize {
    pub fn add_document(&mut self, rank: u64, bytes: u64) {
        self.documents += 1;
        *self.bytes_by_bucket.entry((rank / (WHOLE / BUCKETS)) as u8).or_default() += bytes;
        self.squared_bytes += (bytes * bytes) as f64;
    }

    pub fn add(&mut self, other: &Self) {
        self.documents += other.documents;
        for (bucket, bytes) in &other.bytes_by_bucket {
            *self.bytes_by_bucket.entry(*bucket).or_default() += bytes;
        }
        self.squared_bytes += other.squared_bytes;
        self.window_bytes += other.window_bytes;
        self.window_tokens += other.window_tokens;
    }

    pub fn bytes(&self) -> u64 {
        self.bytes_by_bucket.values().sum()
    }

    /// Estimates the rank under which the documents have `bytes`.
    fn rank_at(&self, mut bytes: f64) -> u64 {
        for (bucket, held) in &self.bytes_by_bucket {
            if bytes < *held as f64 {
                let buckets = f64::from(*bucket) + bytes / *held as f64;
                return (buckets * (WHOLE / BUCKETS) as f64) as u64;
            }
            bytes -= *held as f64;
        }
        WHOLE
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pool {
    pub size: PoolSize,
    /// Every document that has a copy under this rank has been encoded.
    pub end: u64,
    /// Counts the tokens of the copies that are known to be under `end`.
    pub drawn_tokens: u64,
    /// These count every copy of the documents that have been encoded.
    pub encoded_tokens: u64,
    pub encoded_bytes: u64,
}

impl Pool {
    pub fn is_whole(&self) -> bool {
        self.end == WHOLE
    }

    /// `added_tokens` is how many each document gets beside those of its text.
    fn tokens_per_byte(&self, added_tokens: u64) -> f64 {
        let PoolSize { documents, window_bytes, window_tokens, .. } = self.size;
        if window_bytes < ENOUGH_WINDOW_BYTES && self.encoded_bytes > window_bytes {
            return self.encoded_tokens as f64 / self.encoded_bytes as f64;
        }
        window_tokens as f64 / window_bytes.max(1) as f64
            + (added_tokens * documents) as f64 / self.size.bytes().max(1) as f64
    }

    /// Returns the tokens of the whole pool. Unless it is whole, that is an estimate.
    pub fn tokens(&self, added_tokens: u64) -> u64 {
        if self.is_whole() {
            return self.encoded_tokens;
        }
        let rest = self.size.bytes().saturating_sub(self.encoded_bytes);
        let estimate =
            self.encoded_tokens + (rest as f64 * self.tokens_per_byte(added_tokens)) as u64;
        estimate.max(self.size.documents)
    }

    /// Returns the rank to draw up to for `tokens`. It aims too high by the share `margin`, and by
    /// what chance may take away, since another round costs more than a little waste.
    pub fn end_for(&self, tokens: u64, added_tokens: u64, margin: f64) -> u64 {
        if self.is_whole() || self.drawn_tokens >= tokens {
            return self.end;
        }
        let all_bytes = self.size.bytes().max(1) as f64;
        let lacking = (tokens - self.drawn_tokens) as f64 / self.tokens_per_byte(added_tokens);
        let drawn = self.encoded_bytes as f64 * self.drawn_tokens as f64
            / self.encoded_tokens.max(1) as f64;
        let wanted = (drawn + lacking) * (1.0 + margin);
        let uncertain_share = (wanted / all_bytes).min(1.0 / BUCKETS as f64);
        let deviation = (uncertain_share * self.size.squared_bytes).sqrt();
        let spare = SPARE_DOCUMENTS * all_bytes / self.size.documents.max(1) as f64;
        let at_least = (self.end as f64 * (1.0 + margin)) as u64 + 1;
        self.size.rank_at(wanted + deviation + spare).max(at_least).min(WHOLE)
    }
}
