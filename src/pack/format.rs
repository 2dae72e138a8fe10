//! What each output format must provide.

use std::fs::File;
use std::io::Write;
use std::ops::Range;

use super::{Manifest, RowBatch, RowShape, Split, StoredType};
use crate::error::Result;
use crate::store::{FileEntry, NewObject};
use crate::tokenizer::IdType;

/// What a format's rows are.
#[derive(Clone, Copy, PartialEq)]
pub enum Rows {
    /// Rows that a strategy lays out. They are shuffled, and have columns beside the ids.
    Packed,
    /// Consecutive ranges of the documents' tokens, which the file does not mark.
    Stream,
    /// Whole documents.
    Documents,
}

pub type Out<'a> = &'a mut (dyn Write + Send);
pub type Batches<'a> = &'a mut dyn Iterator<Item = Result<RowBatch>>;

/// A row that was read back.
pub struct Row {
    pub input_ids: Vec<u32>,
    pub seq_lengths: Vec<u32>,
}

pub trait Format: Sync {
    fn rows(&self) -> Rows;

    fn stored_type(&self, id_limit: usize) -> StoredType {
        if IdType::holding(id_limit) == IdType::Uint16 {
            StoredType::Uint16
        } else {
            StoredType::Uint32
        }
    }

    /// Returns whether the format's loader accepts a file without rows.
    fn has_empty_files(&self) -> bool {
        false
    }

    /// Returns the paths of one part of a split: its data file, and then any that go with that.
    fn paths(&self, split: Split, index: usize, count: usize) -> Vec<String>;

    /// Writes one part. `files` has a writer for each of its paths.
    fn write(&self, shape: RowShape, batches: Batches, files: &mut [Out]) -> Result<()>;

    /// Writes what ties each split's files together, with `folder` before each path.
    fn write_metadata(
        &self,
        _: &mut NewObject,
        _folder: &str,
        _: &[(Split, Vec<FileEntry>)],
    ) -> Result<Vec<FileEntry>> {
        Ok(Vec::new())
    }

    /// Reads `rows` of one part, whose files are in the order of its paths.
    fn read(&self, manifest: &Manifest, files: Vec<File>, rows: Range<usize>) -> Result<Vec<Row>>;

    /// Returns Python that loads the dataset, when it is run in its folder.
    fn loader(&self, manifest: &Manifest) -> String;

    /// Returns the YAML at the head of the dataset's card.
    fn card_metadata(&self, _: &Manifest) -> String {
        String::new()
    }
}

/// Returns `name`, with its number if there are several.
pub fn numbered(name: &str, index: usize, count: usize) -> String {
    if count == 1 { name.into() } else { format!("{name}-{index:05}-of-{count:05}") }
}
