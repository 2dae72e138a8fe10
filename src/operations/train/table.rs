//! Adds the runs of counts up into a table that a trainer has the memory for.

use std::io::BufReader;

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::{Blob, Store};
use crate::tokenizer::{Counts, MAX_TABLE_BYTES, max_thinning, merge_runs};

/// What training takes for each byte of a distinct pre-token, and a record's bytes besides those.
const MEMORY_FOR_BYTE: u64 = 12;
const RECORD_BYTES: u64 = 2;

#[derive(Clone, Serialize, Deserialize)]
pub struct Table {
    pub runs: Vec<Blob>,
    /// By default the least that lets the table fit in `memory`.
    pub thinning: Option<u64>,
    pub memory: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TableFacts {
    pub distinct_pre_tokens: u64,
    pub thinning: u64,
}

impl TableFacts {
    pub fn warning(&self, asked: Option<u64>) -> Option<String> {
        let thinning = self.thinning;
        (thinning > asked.unwrap_or(1)).then(|| format!(
            "The table of counts would not fit in memory, so pre-tokens seen under {thinning} times were sampled. \
             Set `thinning` to {thinning} to get the same tokenizer under any limit, or raise `--memory-limit`."
        ))
    }
}

impl Table {
    /// The runs repeat pre-tokens, so this is too much rather than too little.
    pub fn most_memory(&self) -> u64 {
        self.memory.min(self.run_bytes() * MEMORY_FOR_BYTE)
    }

    fn run_bytes(&self) -> u64 {
        self.runs.iter().map(|run| run.bytes).sum()
    }

    fn merge(&self, store: &Store, visit: impl FnMut(&[u8], u64)) -> Result<()> {
        let open = |run: &Blob| Ok(BufReader::with_capacity(1 << 15, run.open(store)?));
        Ok(merge_runs(self.runs.iter().map(open).collect::<Result<_>>()?, visit)?)
    }

    pub fn read(&self, store: &Store) -> Result<(Counts, TableFacts)> {
        let by_memory =
            if self.thinning.is_some() { u64::MAX } else { self.memory / MEMORY_FOR_BYTE };
        let (budget, mut thinning) =
            (by_memory.min(MAX_TABLE_BYTES as u64), self.thinning.unwrap_or(1));
        loop {
            // The size of what each power of two is the last to keep.
            let (mut counts, mut sizes, mut size, mut distinct_pre_tokens) =
                (Counts::default(), [0; 64], 0, 0);
            self.merge(store, |pre_token, count| {
                let (most, bytes) =
                    (max_thinning(pre_token, count), pre_token.len() as u64 + RECORD_BYTES);
                distinct_pre_tokens += 1;
                sizes[most.ilog2() as usize] += bytes;
                size += if most >= thinning { bytes } else { 0 };
                if most >= thinning && size <= budget {
                    counts.push(pre_token, count.max(thinning));
                }
            })?;
            if size <= budget {
                return Ok((counts, TableFacts { distinct_pre_tokens, thinning }));
            }
            thinning = 1
                << (0..63)
                    .find(|power| sizes[*power..].iter().sum::<u64>() <= budget)
                    .unwrap_or(63);
        }
    }
}
