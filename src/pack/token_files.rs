//! Reads the ids of the encoded corpus at random.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::Checksum;
use crate::error::Result;
use crate::store::Store;
use crate::tokenizer::IdType;

/// A file of bare ids.
#[derive(Serialize, Deserialize)]
pub struct TokenFile {
    pub path: String,
    /// Holds the positions of its ids among all that were encoded.
    pub ids: Range<u64>,
}

/// Some files of the encoded corpus, which are read at random.
pub struct TokenFiles {
    id_type: IdType,
    /// Holds each file, and the position of its first id.
    files: Vec<(u64, File)>,
}

impl TokenFiles {
    /// `files` must be in order.
    pub fn open(store: &Store, files: &[TokenFile], id_type: IdType) -> Result<Self> {
        let open = |TokenFile { path, ids }: &TokenFile| {
            Ok((ids.start, store.open_sized(path, (ids.end - ids.start) * id_type.bytes() as u64)?))
        };
        Ok(Self { id_type, files: files.iter().map(open).collect::<Result<_>>()? })
    }

    /// Fills `into` from the id at `position`, and returns the checksum of those ids.
    pub(super) fn read(&self, position: u64, into: &mut [u8]) -> Result<Checksum> {
        let (start, file) =
            &self.files[self.files.partition_point(|(start, _)| *start <= position) - 1];
        file.read_exact_at(into, (position - start) * self.id_type.bytes() as u64)?;
        Ok(Checksum::of(self.id_type, into, position - start))
    }
}
