//! Working data that stays in memory up to an allowance, and goes to a nameless file beyond it.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::rc::Rc;

use itertools::{Either, Itertools};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// Merging holds one block of every run.
const BLOCK_BYTES: usize = 64 << 10;

/// How much memory something may take, and where the rest goes.
#[derive(Clone, Debug)]
pub struct Room {
    pub bytes: usize,
    pub folder: PathBuf,
}

impl Room {
    /// One of `parts` equal parts.
    pub fn part(&self, parts: usize) -> Self {
        Self { bytes: self.bytes / parts, folder: self.folder.clone() }
    }

    fn file(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(&self.folder)?)
    }
}

/// An array of words, of which only the first are in memory.
pub struct SpillArray {
    room: Room,
    head: Vec<u64>,
    tail: Option<File>,
    len: u64,
}

impl SpillArray {
    pub fn zeros(len: u64, room: Room) -> Result<Self> {
        let mut array = Self { room, head: Vec::new(), tail: None, len: 0 };
        array.grow(len)?;
        if let Some(tail) = &array.tail {
            tail.set_len(8 * (len - array.head.len() as u64))?;
        }
        Ok(array)
    }

    fn grow(&mut self, len: u64) -> Result<()> {
        self.head.resize((len as usize).min(self.room.bytes / 8), 0);
        if len > self.head.len() as u64 && self.tail.is_none() {
            self.tail = Some(self.room.file()?);
        }
        self.len = len;
        Ok(())
    }

    /// Of `len` words from `at` on: those that are in memory, and the file's offset of the others.
    fn locate(&self, at: u64, len: usize) -> (std::ops::Range<usize>, u64) {
        let (at, head) = (at as usize, self.head.len());
        (at.min(head)..(at + len).min(head), 8 * at.saturating_sub(head) as u64)
    }

    pub fn read_into(&self, at: u64, words: &mut [u64]) -> Result<()> {
        let (near, offset) = self.locate(at, words.len());
        let (start, rest) = words.split_at_mut(near.len());
        start.copy_from_slice(&self.head[near]);
        match &self.tail {
            Some(tail) => Ok(tail.read_exact_at(bytemuck::cast_slice_mut(rest), offset)?),
            None => Ok(()),
        }
    }

    pub fn get<const N: usize>(&self, at: u64) -> Result<[u64; N]> {
        let mut words = [0; N];
        self.read_into(at, &mut words).map(|()| words)
    }

    /// `len` words from `at` on. They are copied to `buffer` only if some are on disk.
    pub fn slice<'a>(&'a self, at: u64, len: usize, buffer: &'a mut Vec<u64>) -> Result<&'a [u64]> {
        if let Some(words) = self.head.get(at as usize..at as usize + len) {
            return Ok(words);
        }
        buffer.resize(len, 0);
        self.read_into(at, buffer)?;
        Ok(buffer)
    }

    pub fn set(&mut self, at: u64, words: &[u64]) -> Result<()> {
        let (near, offset) = self.locate(at, words.len());
        let (start, rest) = words.split_at(near.len());
        self.head[near].copy_from_slice(start);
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

/// Sorts records by a key that no two share.
pub struct Sorter<T, F> {
    room: Room,
    key: F,
    records: Vec<T>,
    bytes: usize,
    file: Option<Rc<File>>,
    written: u64,
    /// The offset and length of each block of each sorted run in the file.
    runs: Vec<Vec<(u64, usize)>>,
}

impl<T: Serialize + DeserializeOwned, K: Ord, F: Fn(&T) -> K> Sorter<T, F> {
    pub fn new(room: Room, key: F) -> Self {
        Self { room, key, records: Vec::new(), bytes: 0, file: None, written: 0, runs: Vec::new() }
    }

    /// `heap_bytes` is about what `record` points to.
    pub fn push(&mut self, record: T, heap_bytes: usize) -> Result<()> {
        self.records.push(record);
        self.bytes += size_of::<T>() + heap_bytes;
        if self.bytes > self.room.bytes { self.spill() } else { Ok(()) }
    }

    fn spill(&mut self) -> Result<()> {
        let file = self.file.take().map_or_else(|| self.room.file().map(Rc::new), Ok)?;
        self.records.sort_unstable_by_key(&self.key);
        let (mut run, mut block) = (Vec::new(), Vec::new());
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
        (self.file, self.bytes) = (Some(file), 0);
        Ok(())
    }

    pub fn finish(mut self) -> Result<impl Iterator<Item = Result<T>>> {
        let Some(file) = self.file.clone() else {
            self.records.sort_unstable_by_key(&self.key);
            return Ok(Either::Left(self.records.into_iter().map(Ok)));
        };
        self.spill()?;
        let read = move |(offset, length): (u64, usize)| {
            let (mut block, mut records) = (vec![0; length], Vec::new());
            file.read_exact_at(&mut block, offset)?;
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

pub(super) fn encode(record: &impl Serialize, bytes: &mut Vec<u8>) -> Result<()> {
    postcard::to_io(record, bytes).map(drop).map_err(Error::internal)
}

/// Calls `visit` with each record in `bytes`, and how many of them it took.
pub(super) fn decode<T: DeserializeOwned>(
    mut bytes: &[u8],
    mut visit: impl FnMut(T, usize) -> Result<()>,
) -> Result<()> {
    while !bytes.is_empty() {
        let (record, rest) = postcard::take_from_bytes(bytes).map_err(Error::internal)?;
        visit(record, bytes.len() - rest.len())?;
        bytes = rest;
    }
    Ok(())
}
