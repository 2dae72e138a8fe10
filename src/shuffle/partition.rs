//! A file of records in numbered partitions. Each task of one stage writes such a file, and each
//! task of the next stage reads one partition from all of them.
//!
//! A partition is a chain of sections, each of which ends with the location of the one before. The
//! file ends with the location of each partition's last section.

use std::io::Write;
use std::os::unix::fs::FileExt;

use bytemuck::{Pod, Zeroable};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::record::{decode, encode};
use super::{MemoryBudget, Sorter};
use crate::error::Result;
use crate::store::{Blob, BlobWriter, Store};

/// Larger buffers would not make sections much cheaper to read.
const MAX_BUFFERED_BYTES: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Section {
    offset: u64,
    bytes: u64,
    xxh3: u64,
}

/// The marker is not zeros, because a damaged file may be full of those.
const END_OF_CHAIN: Section = Section { offset: u64::MAX, bytes: u64::MAX, xxh3: u64::MAX };

pub struct PartitionWriter {
    file: BlobWriter,
    written: u64,
    buffers: Vec<Vec<u8>>,
    last_sections: Vec<Section>,
    buffered: usize,
    max_buffered: usize,
}

impl PartitionWriter {
    pub fn new(file: BlobWriter, partitions: usize, budget: &MemoryBudget) -> Self {
        Self {
            file,
            written: 0,
            buffers: vec![Vec::new(); partitions],
            last_sections: vec![END_OF_CHAIN; partitions],
            buffered: 0,
            // A growing buffer may be half empty.
            max_buffered: MAX_BUFFERED_BYTES.min(budget.bytes / 2),
        }
    }

    pub fn write(&mut self, partition: usize, record: &impl Serialize) -> Result<()> {
        let buffer = &mut self.buffers[partition];
        let before = buffer.len();
        encode(record, buffer)?;
        self.buffered += buffer.len() - before;
        if self.buffered > self.max_buffered { self.flush() } else { Ok(()) }
    }

    /// Writes `record` to the partition that `hash` picks.
    pub fn write_by_hash(&mut self, hash: u64, record: &impl Serialize) -> Result<()> {
        self.write(((u128::from(hash) * self.buffers.len() as u128) >> 64) as usize, record)
    }

    fn flush(&mut self) -> Result<()> {
        for (buffer, last) in self.buffers.iter_mut().zip(&mut self.last_sections) {
            let mut section = std::mem::take(buffer);
            if !section.is_empty() {
                section.extend(bytemuck::bytes_of(last));
                self.file.write_all(&section)?;
                let bytes = section.len() as u64;
                *last = Section { offset: self.written, bytes, xxh3: xxh3_64(&section) };
                self.written += bytes;
            }
        }
        self.buffered = 0;
        Ok(())
    }

    /// Returns `None` if no record was written, so that readers have one file less to open.
    pub fn finish(mut self) -> Result<Option<PartitionedFile>> {
        self.flush()?;
        if self.written == 0 {
            return Ok(None);
        }
        self.file.write_all(bytemuck::cast_slice(&self.last_sections))?;
        Ok(Some(PartitionedFile { blob: self.file.finish()?, table_offset: self.written }))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PartitionedFile {
    blob: Blob,
    /// The table of each partition's last section begins here.
    table_offset: u64,
}

impl PartitionedFile {
    /// Calls `visit` with each record of `partition` and its size. The order depends on the
    /// writers' memory budgets, so it must not reach an output.
    pub fn read<T: DeserializeOwned>(
        store: &Store,
        files: &[Self],
        partition: usize,
        mut visit: impl FnMut(T, usize) -> Result<()>,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        for Self { blob, table_offset } in files {
            let file = store.open_sized(&blob.path, blob.bytes)?;
            let entry = table_offset + (partition * size_of::<Section>()) as u64;
            let mut section = END_OF_CHAIN;
            file.read_exact_at(bytemuck::bytes_of_mut(&mut section), entry)?;
            while section != END_OF_CHAIN {
                if section.offset.saturating_add(section.bytes) > *table_offset {
                    return Err(blob.mismatch());
                }
                bytes.resize(section.bytes as usize, 0);
                file.read_exact_at(&mut bytes, section.offset)?;
                if xxh3_64(&bytes) != section.xxh3 {
                    return Err(blob.mismatch());
                }
                let (records, previous) = bytes.split_at(bytes.len() - size_of::<Section>());
                decode(records, &mut visit)?;
                section = bytemuck::pod_read_unaligned(previous);
            }
        }
        Ok(())
    }

    /// Returns the records of `partition` in the order of `key`. Records with equal keys must be
    /// equal.
    pub fn sorted<T: Serialize + DeserializeOwned, K: Ord, F: Fn(&T) -> K>(
        store: &Store,
        files: &[Self],
        partition: usize,
        budget: MemoryBudget,
        key: F,
    ) -> Result<impl Iterator<Item = Result<T>> + use<T, K, F>> {
        let mut sorter = Sorter::new(budget, key);
        Self::read(store, files, partition, |record, bytes| sorter.push(record, bytes))?;
        sorter.finish()
    }
}
