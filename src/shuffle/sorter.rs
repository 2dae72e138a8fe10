//! An external merge sort, which writes sorted runs to disk when it exceeds its memory budget.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::rc::Rc;

use itertools::{Either, Itertools};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::MemoryBudget;
use super::record::{decode, encode};
use crate::error::Result;

/// Blocks are small because merging holds one from every run.
const BLOCK_BYTES: usize = 64 << 10;

/// Sorts records by a key. The sort is unstable, so records with equal keys must be equal.
pub struct Sorter<T, F> {
    budget: MemoryBudget,
    key: F,
    records: Vec<T>,
    bytes: usize,
    file: Option<Rc<File>>,
    written: u64,
    /// Holds the offset and length of each block of each sorted run in the file.
    runs: Vec<Vec<(u64, usize)>>,
}

impl<T: Serialize + DeserializeOwned, K: Ord, F: Fn(&T) -> K> Sorter<T, F> {
    pub fn new(budget: MemoryBudget, key: F) -> Self {
        Self {
            budget,
            key,
            records: Vec::new(),
            bytes: 0,
            file: None,
            written: 0,
            runs: Vec::new(),
        }
    }

    /// `heap_bytes` estimates what `record` owns on the heap, which counts against the budget.
    pub fn push(&mut self, record: T, heap_bytes: usize) -> Result<()> {
        self.records.push(record);
        self.bytes += size_of::<T>() + heap_bytes;
        if self.bytes > self.budget.bytes { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let file = self.file.take().map_or_else(|| self.budget.spill_file().map(Rc::new), Ok)?;
        self.records.sort_unstable_by_key(&self.key);
        let mut run = Vec::new();
        let mut block = Vec::new();
        let mut records = self.records.drain(..);
        while let Some(record) = records.next() {
            encode(&record, &mut block)?;
            if block.len() >= BLOCK_BYTES || records.len() == 0 {
                file.write_all_at(&block, self.written)?;
                run.push((self.written, block.len()));
                self.written += block.len() as u64;
                block.clear();
            }
        }
        self.runs.push(run);
        self.file = Some(file);
        self.bytes = 0;
        Ok(())
    }

    pub fn finish(mut self) -> Result<impl Iterator<Item = Result<T>>> {
        let Some(file) = self.file.clone() else {
            self.records.sort_unstable_by_key(&self.key);
            return Ok(Either::Left(self.records.into_iter().map(Ok)));
        };
        self.spill()?;
        let read = move |(offset, length): (u64, usize)| {
            let mut block = vec![0; length];
            file.read_exact_at(&mut block, offset)?;
            let mut records = Vec::new();
            decode(&block, |record, _| {
                records.push(record);
                Ok(())
            })?;
            Ok(records)
        };
        let runs = self.runs.into_iter().map(|run| run.into_iter().map(read.clone()).flatten_ok());
        let key = self.key;
        // An error has no key, and so comes out first.
        Ok(Either::Right(runs.kmerge_by(move |a: &Result<T>, b: &Result<T>| {
            a.as_ref().ok().map(&key) < b.as_ref().ok().map(&key)
        })))
    }
}
