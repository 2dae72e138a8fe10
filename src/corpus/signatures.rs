//! The signatures that are kept beside a shard, so that its documents are signed only once.
//!
//! A file has the same number of little-endian u64 keys for each document, and then a checksum. It
//! is only a cache. So it is never synced, and one that is missing or damaged is made again.

use std::fs;
use std::io::{self, Write};

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{Shard, Totals};
use crate::store::{ObjectId, Store};

const FOLDER_PREFIX: &str = "signatures-";
/// More keys than this cost more to keep than their shard costs to sign.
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
        format!("{FOLDER_PREFIX}{:016x}/{shard_file}", self.digest)
    }

    fn path(&self, shard: &Shard) -> Option<String> {
        let (folder, _) = shard.blob.path.rsplit_once('/')?;
        Some(format!("{folder}/{}", self.name_beside(&file_name(shard)?)))
    }

    /// Returns whether a shard of this many documents has its signatures kept.
    pub fn suits(&self, documents: u64) -> bool {
        documents * 8 * self.keys_per_document as u64 <= MAX_FILE_BYTES
    }

    /// Ties the keys to the method and to the documents.
    fn checksum(&self, totals: Totals, keys: &[u8]) -> [u8; 8] {
        let seed = xxh3_64_with_seed(totals.fingerprint.to_string().as_bytes(), self.digest);
        xxh3_64_with_seed(keys, seed).to_le_bytes()
    }

    /// Returns the file for a shard with these `totals`.
    pub fn encode(&self, totals: Totals, keys: &[u64]) -> Vec<u8> {
        let mut file: Vec<u8> = keys.iter().flat_map(|key| key.to_le_bytes()).collect();
        file.extend(self.checksum(totals, &file));
        file
    }

    pub fn exists(&self, store: &Store, shard: &Shard) -> bool {
        self.path(shard).is_some_and(|path| store.path(&path).exists())
    }

    pub fn read(&self, store: &Store, shard: &Shard) -> Option<Vec<u64>> {
        let file = fs::read(store.path(&self.path(shard)?)).ok()?;
        let (keys, checksum) = file.split_last_chunk()?;
        let parse = || keys.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        (*checksum == self.checksum(shard.totals, keys)).then(parse)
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
        fs::File::create(path)?.write_all(&self.encode(shard.totals, keys))
    }
}

/// The shards of a bundle share a file, and are told apart by where they begin.
fn file_name(shard: &Shard) -> Option<String> {
    let name = shard.blob.path.rsplit('/').next()?;
    Some(shard.blob.offset().map_or(name.into(), |offset| format!("{name}.{offset}")))
}

/// Removes the signatures of one of the shards of `object`, by whatever method.
pub(super) fn erase(store: &Store, object: &ObjectId, shard: &Shard) -> io::Result<()> {
    for entry in fs::read_dir(store.path(&object.folder()))? {
        let entry = entry?;
        if entry.file_name().to_string_lossy().starts_with(FOLDER_PREFIX)
            && let Some(name) = file_name(shard)
        {
            match fs::remove_file(entry.path().join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                removed => removed?,
            }
        }
    }
    Ok(())
}
