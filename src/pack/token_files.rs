//! Reads the ids of the encoded corpus at random.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

use rustix::process::{Resource, getrlimit};
use serde::{Deserialize, Serialize};

use super::Checksum;
use crate::error::Result;
use crate::scale::scaled;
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
pub struct TokenFiles<'a> {
    store: Store,
    id_type: IdType,
    files: &'a [TokenFile],
    /// Holds as many of the first files as a process may keep open.
    open: Vec<File>,
}

impl<'a> TokenFiles<'a> {
    /// `files` must be in order.
    pub fn open(store: &Store, files: &'a [TokenFile], id_type: IdType) -> Result<Self> {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
        // The rest of the limit is for the tasks' own files.
        let max_open = scaled(limit / 4 * 3) as usize;
        if files.len() > max_open {
            eprintln!(
                "The ids are in {} files, and a process may hold {limit} open, so writing is \
                 slower than it could be. Raise the hard limit, `ulimit -Hn`.",
                files.len()
            );
        }
        let mut all = Self { store: store.clone(), id_type, files, open: Vec::new() };
        all.open =
            files.iter().take(max_open).map(|file| all.open_one(file)).collect::<Result<_>>()?;
        Ok(all)
    }

    fn open_one(&self, TokenFile { path, ids }: &TokenFile) -> Result<File> {
        self.store.open_sized(path, (ids.end - ids.start) * self.id_type.bytes() as u64)
    }

    /// Fills `into` from the id at `position`, and returns the checksum of those ids.
    pub(super) fn read(&self, position: u64, into: &mut [u8]) -> Result<Checksum> {
        let index = self.files.partition_point(|file| file.ids.start <= position) - 1;
        let position = position - self.files[index].ids.start;
        let offset = position * self.id_type.bytes() as u64;
        match self.open.get(index) {
            Some(file) => file.read_exact_at(into, offset)?,
            None => self.open_one(&self.files[index])?.read_exact_at(into, offset)?,
        }
        Ok(Checksum::of(self.id_type, into, position))
    }
}
