//! Files that are written once and checked against their checksum whenever they are read.

use std::fs::File;
use std::io::{self, BufWriter, Read, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64};

use super::directory::{Store, damaged};
use super::object_id::ObjectId;
use crate::error::{Error, Result};

/// A finished file in the store.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Blob {
    pub path: String,
    pub bytes: u64,
    xxh3: u64,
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
        store.open_file(&self.path)?.read_to_end(buffer)?;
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

    pub fn finish(mut self) -> Result<Blob> {
        self.file.flush()?;
        Ok(Blob { path: self.path, bytes: self.bytes, xxh3: self.hasher.digest() })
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
