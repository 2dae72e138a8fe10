//! Cuts a split's rows into data files, and a file's rows into batches, as the rows come.

use serde::{Deserialize, Serialize};

use super::{GroupSet, Layout, Piece};
use crate::error::Result;
use crate::pack::{DatasetFormat, RowShape, Rows};
use crate::shuffle::FrameWriter;
use crate::store::Blob;

/// Caps the ids that are gathered before each write, so that they stay in the processor's cache.
pub const BATCH_BYTES: usize = 512 << 10;

/// Returns how many bytes of rows a data file may have, in a split of about `split_bytes`.
pub fn max_row_bytes(format: DatasetFormat, max_file_bytes: Option<u64>, split_bytes: u64) -> u64 {
    match max_file_bytes {
        // A file's schema and its batches' headers take the rest.
        Some(bytes) => bytes - bytes / 256 - 2048,
        // About sixteen files let several cores write at once.
        None if format.get().rows() == Rows::Packed => {
            (split_bytes / 16 + (1 << 20)).clamp(8 << 20, 510 << 20)
        }
        None => u64::MAX,
    }
}

/// What one data file is to hold.
#[derive(Clone, Serialize, Deserialize)]
pub struct FilePlan {
    pub rows: u64,
    /// Holds a [`Layout`] for each batch of rows.
    pub layouts: Blob,
    /// The file's ids are in these groups.
    pub groups: GroupSet,
}

pub struct FilePlanner {
    layouts: FrameWriter<Layout>,
    batch: Layout,
    batch_bytes: u64,
    pub bytes: u64,
    rows: u64,
    groups: GroupSet,
}

impl FilePlanner {
    pub fn new(layouts: FrameWriter<Layout>) -> Self {
        Self { layouts, batch: Layout::default(), batch_bytes: 0, bytes: 0, rows: 0, groups: 0 }
    }

    pub fn push(&mut self, row: &[Piece], shape: RowShape, groups: GroupSet) -> Result<()> {
        let bytes = shape.bytes(row);
        if self.batch_bytes + bytes > BATCH_BYTES as u64 {
            self.close_batch()?;
        }
        self.batch.push(row);
        self.batch_bytes += bytes;
        self.bytes += bytes;
        self.rows += 1;
        self.groups |= groups;
        Ok(())
    }

    fn close_batch(&mut self) -> Result<()> {
        self.batch_bytes = 0;
        let batch = std::mem::take(&mut self.batch);
        if batch.row_count() > 0 { self.layouts.write(&batch) } else { Ok(()) }
    }

    pub fn finish(mut self) -> Result<FilePlan> {
        self.close_batch()?;
        Ok(FilePlan { rows: self.rows, layouts: self.layouts.finish()?, groups: self.groups })
    }
}
