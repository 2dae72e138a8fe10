//! The signatures that are kept beside a shard, so that its documents are signed only once.
//!
//! A file has the same number of u64 keys for each document, and then a checksum. It
//! is only a cache. So it is never synced, and one that is missing or damaged is made again.

use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{Xxh3, xxh3_64, xxh3_64_with_seed};

use super::{Shard, Totals};
use crate::store::Store;

/// A task holds a shard's keys in memory. Only tiny documents or very many bands give more than
/// this.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Names the signatures that one method gives.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SignatureFiles {
    digest: u64,
    pub keys_per_document: usize,
}

impl SignatureFiles {
    /// `method` must spell out everything on which the keys depend.
    pub fn new(method: &str, keys_per_document: usize) -> Self {
        Self { digest: xxh3_64(method.as_bytes()), keys_per_document }
    }

    /// Returns the path, within an object, of the signatures of the shard with this file name.
    pub fn name_beside(&self, shard_file: &str) -> String {
        format!("signatures-{:016x}/{shard_file}", self.digest)
    }

    fn path(&self, shard: &Shard) -> Option<String> {
        let (folder, file) = shard.blob.path.rsplit_once('/')?;
        self.may_have(shard).then(|| format!("{folder}/{}", self.name_beside(file)))
    }

    /// A shard of a bundle is so small that a file for its signatures would cost more than signing.
    pub fn may_have(&self, shard: &Shard) -> bool {
        !shard.blob.is_part() && self.suits(shard.totals.documents)
    }

    /// Returns whether a shard of this many documents has its signatures kept.
    pub fn suits(&self, documents: u64) -> bool {
        documents * 8 * self.keys_per_document as u64 <= MAX_FILE_BYTES
    }

    /// Ties the hash of a file's keys to the method and to the documents.
    fn checksum(&self, totals: Totals, keys_xxh3: u64) -> u64 {
        xxh3_64_with_seed(totals.fingerprint.to_string().as_bytes(), self.digest ^ keys_xxh3)
    }

    pub fn exists(&self, store: &Store, shard: &Shard) -> bool {
        self.path(shard).is_some_and(|path| store.path(&path).exists())
    }

    pub fn read(&self, store: &Store, shard: &Shard) -> Option<Vec<u64>> {
        let mut file = File::open(store.path(&self.path(shard)?)).ok()?;
        let mut keys = vec![0u64; shard.totals.documents as usize * self.keys_per_document + 1];
        file.read_exact(bytemuck::cast_slice_mut(&mut keys)).ok()?;
        let checksum = keys.pop()?;
        (checksum == self.checksum(shard.totals, xxh3_64(bytemuck::cast_slice(&keys))))
            .then_some(keys)
    }

    /// Keeps the signatures of a shard that is stored already.
    pub fn write(&self, store: &Store, shard: &Shard, keys: &[u64]) -> io::Result<()> {
        let path = store.path(&self.path(shard).ok_or(io::ErrorKind::NotFound)?);
        // This makes no parent, so a corpus that was deleted meanwhile does not come back.
        match fs::create_dir(path.parent().expect("it is in a folder")) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            created => created?,
        }
        // Two jobs write the same bytes, and a reader of half a file finds its checksum wrong.
        let mut writer = SignatureWriter::new(File::create(path)?);
        writer.push(keys)?;
        writer.finish(self, shard.totals)
    }
}

pub struct SignatureWriter {
    file: BufWriter<File>,
    hasher: Box<Xxh3>,
}

impl SignatureWriter {
    pub fn new(file: File) -> Self {
        Self { file: BufWriter::with_capacity(1 << 16, file), hasher: Box::default() }
    }

    pub fn push(&mut self, keys: &[u64]) -> io::Result<()> {
        self.hasher.update(bytemuck::cast_slice(keys));
        self.file.write_all(bytemuck::cast_slice(keys))
    }

    /// `totals` are those of the shard whose keys have been pushed.
    pub fn finish(mut self, files: &SignatureFiles, totals: Totals) -> io::Result<()> {
        self.file.write_all(&files.checksum(totals, self.hasher.digest()).to_ne_bytes())?;
        self.file.flush()
    }
}
