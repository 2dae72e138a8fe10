//! The limit past which working data goes to disk.

use std::fs::File;
use std::path::PathBuf;

use crate::error::Result;

/// A sort in runs of this size is no slower than one in memory.
const LONG_SORT_BYTES: usize = 64 << 20;

/// How much memory a structure may take, and where it spills the rest.
#[derive(Clone, Debug)]
pub struct MemoryBudget {
    pub bytes: usize,
    pub spill_folder: PathBuf,
}

impl MemoryBudget {
    /// Returns the budget of one of `users` structures that are in memory together.
    pub fn divided_by(&self, users: usize) -> Self {
        Self { bytes: self.bytes / users, spill_folder: self.spill_folder.clone() }
    }

    /// Returns the budget for a sort that may have a record for every document of a corpus.
    pub fn for_long_sort(&self) -> Self {
        Self { bytes: self.bytes.min(LONG_SORT_BYTES), spill_folder: self.spill_folder.clone() }
    }

    /// The file has no name, so a killed worker leaves nothing behind.
    pub(super) fn spill_file(&self) -> Result<File> {
        Ok(tempfile::tempfile_in(&self.spill_folder)?)
    }
}
