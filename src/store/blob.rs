//! Files that are written once and checked against their checksum whenever they are read.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rustix::fs::{FallocateFlags, fallocate};
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::directory::{Store, damaged};
use super::object_id::ObjectId;
use crate::error::{Error, Result};

/// A finished file in the store, or a part of one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    pub path: String,
    pub bytes: u64,
    xxh3: u64,
    /// A part begins here. It cannot be streamed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    offset: Option<u64>,
}

impl Blob {
    /// Makes a blob from an object's index readable. The index holds paths relative to the object.
    pub fn within(self, object: &ObjectId) -> Self {
        Self { path: object.path(&self.path), ..self }
    }

    pub(super) fn named(&self, name: &str) -> Self {
        Self { path: name.to_owned(), ..*self }
    }

    pub fn read(&self, store: &Store) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.read_into(store, &mut bytes)?;
        Ok(bytes)
    }

    /// Reads the whole file into `buffer`. Reusing one buffer saves a page fault for every 4 KiB.
    pub fn read_into(&self, store: &Store, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.clear();
        let mut file = store.open_file(&self.path)?;
        if let Some(offset) = self.offset {
            file.seek(SeekFrom::Start(offset))?;
            file.take(self.bytes).read_to_end(buffer)?;
        } else {
            file.read_to_end(buffer)?;
        }
        if xxh3_64(buffer) != self.xxh3 {
            return Err(self.mismatch());
        }
        Ok(())
    }

    /// Streams the file. The read that reaches its last byte fails if the checksum differs.
    pub fn open(&self, store: &Store) -> Result<BlobReader> {
        let file = store.open_sized(&self.path, self.bytes)?;
        Ok(BlobReader { blob: self.clone(), file, hasher: Box::default(), bytes_read: 0 })
    }

    /// Reads some of the blob from its open `file`. The caller must check those bytes.
    pub fn read_range(&self, file: &File, range: Range<usize>, buffer: &mut Vec<u8>) -> Result<()> {
        buffer.resize(range.len(), 0);
        match file.read_exact_at(buffer, self.offset.unwrap_or(0) + range.start as u64) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(self.mismatch()),
            read => Ok(read?),
        }
    }

    pub fn is_part(&self) -> bool {
        self.offset.is_some()
    }

    /// Turns the blob's bytes into zeros, and frees their disk if the file system can.
    pub fn erase(&self, store: &Store) -> Result<()> {
        store.open_file(&self.path)?;
        let file = File::options().write(true).open(store.path(&self.path))?;
        let offset = self.offset.unwrap_or(0);
        let punch = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        if fallocate(&file, punch, offset, self.bytes).is_err() {
            file.write_all_at(&vec![0; self.bytes as usize], offset)?;
        }
        Ok(file.sync_all()?)
    }

    /// Returns the error for a file whose contents are not what was written.
    pub fn mismatch(&self) -> Error {
        damaged(&self.path, "does not match its checksum")
    }
}

pub struct BlobReader {
    blob: Blob,
    file: File,
    hasher: Box<Xxh3>,
    bytes_read: u64,
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.bytes_read += count as u64;
        if self.bytes_read == self.blob.bytes && self.hasher.digest() != self.blob.xxh3 {
            return Err(self.blob.mismatch().into());
        }
        Ok(count)
    }
}

/// Writes a new blob. Syncing it is left to the task or object that owns it.
pub struct BlobWriter {
    path: String,
    file: BufWriter<File>,
    hasher: Box<Xxh3>,
    bytes: u64,
}

impl BlobWriter {
    pub fn create(store: &Store, path: String) -> Result<Self> {
        let file = BufWriter::with_capacity(1 << 16, File::create_new(store.path(&path))?);
        Ok(Self { path, file, hasher: Box::default(), bytes: 0 })
    }

    /// Appends `bytes` as a blob of their own, which can be read once this file is finished.
    pub fn write_part(&mut self, bytes: &[u8]) -> Result<Blob> {
        let offset = Some(self.bytes);
        self.write_all(bytes)?;
        Ok(Blob {
            path: self.path.clone(),
            bytes: bytes.len() as u64,
            xxh3: xxh3_64(bytes),
            offset,
        })
    }

    /// Appends `parts`, and finishes the file.
    pub fn finish_with(mut self, parts: &[&[u8]]) -> Result<Blob> {
        parts.iter().try_for_each(|part| self.write_all(part))?;
        self.finish()
    }

    pub fn finish(mut self) -> Result<Blob> {
        self.file.flush()?;
        Ok(Blob { path: self.path, bytes: self.bytes, xxh3: self.hasher.digest(), offset: None })
    }
}

impl Write for BlobWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.file.write(bytes)?;
        self.hasher.update(&bytes[..count]);
        self.bytes += count as u64;
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
