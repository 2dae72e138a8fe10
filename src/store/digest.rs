//! SHA-256, for the files that callers send and fetch and can check with `sha256sum`.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::directory::damaged;
use crate::error::Result;

/// A file that can be downloaded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FileEntry {
    pub path: String,
    pub bytes: u64,
    pub sha256: String,
}

impl FileEntry {
    /// Returns one digest for a set of files: the digest of what `sha256sum` prints for them.
    pub fn fingerprint(files: &[FileEntry]) -> String {
        let lines = files.iter().map(|file| format!("{}  {}\n", file.sha256, file.path));
        sha256(lines.collect::<String>().as_bytes())
    }
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// Checks a stored file against its entry while it is being sent.
pub struct Verifier {
    path: String,
    expected: FileEntry,
    hasher: Sha256,
    bytes: u64,
}

impl Verifier {
    /// `path` is where the file lies in the store.
    pub fn new(path: String, expected: FileEntry) -> Self {
        Self { path, expected, hasher: Sha256::new(), bytes: 0 }
    }

    /// Fails on the last chunk of a damaged file, which the receiver must then never get.
    pub fn check(&mut self, chunk: &[u8]) -> Result<()> {
        self.hasher.update(chunk);
        self.bytes += chunk.len() as u64;
        let digest = || hex::encode(self.hasher.clone().finalize());
        match self.bytes == self.expected.bytes && digest() != self.expected.sha256 {
            true => Err(damaged(&self.path, "does not match its checksum")),
            false => Ok(()),
        }
    }

    pub fn reading(self, file: impl Read) -> impl Read {
        Verified { verifier: self, file }
    }
}

struct Verified<R> {
    verifier: Verifier,
    file: R,
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.verifier.check(&buffer[..count])?;
        Ok(count)
    }
}

/// Digests whatever is read or written through it.
pub struct Digesting<T> {
    inner: T,
    hasher: Sha256,
    bytes: u64,
}

impl<T> Digesting<T> {
    pub fn new(inner: T) -> Self {
        Self { inner, hasher: Sha256::new(), bytes: 0 }
    }

    /// Returns the wrapped value, and an entry for a file at `path` that holds the digested bytes.
    pub fn finish(self, path: &str) -> (T, FileEntry) {
        let sha256 = hex::encode(self.hasher.finalize());
        (self.inner, FileEntry { path: path.to_owned(), bytes: self.bytes, sha256 })
    }

    fn digest(&mut self, bytes: &[u8]) -> usize {
        self.hasher.update(bytes);
        self.bytes += bytes.len() as u64;
        bytes.len()
    }
}

impl<R: Read> Read for Digesting<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        Ok(self.digest(&buffer[..count]))
    }
}

impl<W: Write> Write for Digesting<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = self.inner.write(bytes)?;
        Ok(self.digest(&bytes[..count]))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}
