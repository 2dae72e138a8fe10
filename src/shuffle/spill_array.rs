//! An array of words that spills to disk beyond its memory budget.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use super::MemoryBudget;
use crate::error::Result;

/// The first words are in memory, as many as the budget allows, and the rest are in a file.
pub struct SpillArray {
    budget: MemoryBudget,
    head: Vec<u64>,
    tail: Option<File>,
    len: u64,
}

impl SpillArray {
    pub fn zeros(len: u64, budget: MemoryBudget) -> Result<Self> {
        let mut array = Self { budget, head: Vec::new(), tail: None, len: 0 };
        array.grow(len)?;
        if let Some(tail) = &array.tail {
            tail.set_len(8 * (len - array.head.len() as u64))?;
        }
        Ok(array)
    }

    fn grow(&mut self, len: u64) -> Result<()> {
        self.head.resize((len as usize).min(self.budget.bytes / 8), 0);
        if len > self.head.len() as u64 && self.tail.is_none() {
            self.tail = Some(self.budget.spill_file()?);
        }
        self.len = len;
        Ok(())
    }

    /// Returns which of the `len` words from `at` on are in memory, and where in the file the
    /// others begin.
    fn locate(&self, at: u64, len: usize) -> (Range<usize>, u64) {
        let at = at as usize;
        let head = self.head.len();
        (at.min(head)..(at + len).min(head), 8 * at.saturating_sub(head) as u64)
    }

    pub fn read_into(&self, at: u64, words: &mut [u64]) -> Result<()> {
        let (in_memory, offset) = self.locate(at, words.len());
        let (start, rest) = words.split_at_mut(in_memory.len());
        start.copy_from_slice(&self.head[in_memory]);
        match &self.tail {
            Some(tail) => Ok(tail.read_exact_at(bytemuck::cast_slice_mut(rest), offset)?),
            None => Ok(()),
        }
    }

    pub fn get<const N: usize>(&self, at: u64) -> Result<[u64; N]> {
        let mut words = [0; N];
        self.read_into(at, &mut words).map(|()| words)
    }

    /// Returns `len` words from `at` on. They are copied to `buffer` only if some are on disk.
    pub fn slice<'a>(&'a self, at: u64, len: usize, buffer: &'a mut Vec<u64>) -> Result<&'a [u64]> {
        if let Some(words) = self.head.get(at as usize..at as usize + len) {
            return Ok(words);
        }
        buffer.resize(len, 0);
        self.read_into(at, buffer)?;
        Ok(buffer)
    }

    pub fn set(&mut self, at: u64, words: &[u64]) -> Result<()> {
        let (in_memory, offset) = self.locate(at, words.len());
        let (start, rest) = words.split_at(in_memory.len());
        self.head[in_memory].copy_from_slice(start);
        match &self.tail {
            Some(tail) => Ok(tail.write_all_at(bytemuck::cast_slice(rest), offset)?),
            None => Ok(()),
        }
    }

    /// Appends `words`, and returns where they begin.
    pub fn push(&mut self, words: &[u64]) -> Result<u64> {
        let at = self.len;
        self.grow(at + words.len() as u64)?;
        self.set(at, words).map(|()| at)
    }
}
