//! Adds the runs of counts up into a table that a trainer has the memory for.

use std::io::BufReader;

use serde::{Deserialize, Serialize};

use super::counts::{Counts, max_thinning};
use super::runs::merge_runs;
use super::train::MAX_TABLE_BYTES;
use crate::error::Result;
use crate::store::{Blob, Store};

/// Training takes this many bytes of memory for each byte of a distinct pre-token.
const MEMORY_PER_BYTE: u64 = 12;
/// Training on the largest table that a trainer takes needs this much memory.
pub const MAX_TABLE_MEMORY: u64 = MEMORY_PER_BYTE * MAX_TABLE_BYTES as u64;
/// A pre-token's record takes this many bytes besides its text.
const RECORD_BYTES: u64 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub struct CountTable {
    pub runs: Vec<Blob>,
    /// The default is the least thinning that lets the table fit in `memory`.
    pub thinning: Option<u64>,
    pub memory: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct TableStats {
    pub distinct_pre_tokens: u64,
    pub thinning: u64,
    /// With `parity`, it names a language that took most merges from several others, and its share.
    pub dominant_language: Option<(String, f64)>,
    /// With `superword`, it is the size at which the words ran out, if that was before `from_size`.
    pub early_transition: Option<usize>,
}

impl TableStats {
    pub fn warnings(&self, asked: Option<u64>) -> impl Iterator<Item = String> {
        let thinning = self.thinning;
        let dominant = self.dominant_language.as_ref().map(|(language, share)| {
            format!(
                "`parity` took {:.0}% of its merges from `{language}`, which leaves few for the \
                 other languages. Set `normalizer` to `nfc` if its two corpora spell accents \
                 differently, use the pre-tokenizer `o200k` if it has vowel signs, or set \
                 `parity.window`.",
                100.0 * share
            )
        });
        let thinned = (thinning > asked.unwrap_or(1)).then(|| {
            format!(
                "The table of counts would not fit in memory, so pre-tokens seen under {thinning} \
                 times were sampled. Set `thinning` to {thinning} to get the same tokenizer under \
                 any limit, or raise `--memory-limit`."
            )
        });
        let early = self.early_transition.map(|size| {
            format!(
                "The text had no more tokens within words, so merges began to cross spaces at \
                 {size} tokens, before `from_size`. Many of those phrases are rare. Use more text, \
                 or a smaller vocabulary."
            )
        });
        thinned.into_iter().chain(dominant).chain(early)
    }
}

impl CountTable {
    /// Estimates the memory for training. The runs repeat pre-tokens, so it errs on the high side.
    pub fn max_memory(&self) -> u64 {
        self.memory.min(self.run_bytes() * MEMORY_PER_BYTE)
    }

    pub fn run_bytes(&self) -> u64 {
        self.runs.iter().map(|run| run.bytes).sum()
    }

    fn merge(&self, store: &Store, visit: impl FnMut(&[u8], u64)) -> Result<()> {
        let open = |run: &Blob| Ok(BufReader::with_capacity(1 << 15, run.open(store)?));
        Ok(merge_runs(self.runs.iter().map(open).collect::<Result<_>>()?, visit)?)
    }

    pub fn read(&self, store: &Store) -> Result<(Counts, TableStats)> {
        let by_memory =
            if self.thinning.is_some() { u64::MAX } else { self.memory / MEMORY_PER_BYTE };
        let budget = by_memory.min(MAX_TABLE_BYTES as u64);
        let mut thinning = self.thinning.unwrap_or(1);
        let may_thin = thinning > 1 || self.run_bytes() > budget;
        loop {
            let mut counts = Counts::default();
            // Entry `n` sums the pre-tokens that survive a thinning of 2^n but not of 2^(n+1).
            let mut sizes = [0; 64];
            let mut size = 0;
            let mut distinct_pre_tokens = 0;
            self.merge(store, |pre_token, count| {
                let survives = if may_thin { max_thinning(pre_token, count) } else { 1 };
                let bytes = pre_token.len() as u64 + RECORD_BYTES;
                distinct_pre_tokens += 1;
                sizes[survives.ilog2() as usize] += bytes;
                size += if survives >= thinning { bytes } else { 0 };
                if survives >= thinning && size <= budget {
                    counts.push(pre_token, count.max(thinning));
                }
            })?;
            if size <= budget {
                let stats = TableStats { distinct_pre_tokens, thinning, ..TableStats::default() };
                return Ok((counts, stats));
            }
            thinning = 1
                << (0..63)
                    .find(|power| sizes[*power..].iter().sum::<u64>() <= budget)
                    .unwrap_or(63);
        }
    }
}
