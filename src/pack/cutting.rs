//! Cuts a split's rows into data files, and a file's rows into batches.

use std::ops::Range;

use super::format::Rows;
use super::layout::Layout;
use super::manifest::DatasetFormat;
use super::rows::RowShape;

/// Caps the ids that are gathered before each write, so that they stay in the processor's cache.
pub const BATCH_BYTES: usize = 512 << 10;

impl Layout {
    /// Returns the rows of each data file.
    pub fn cut_into_files(
        &self,
        shape: RowShape,
        format: DatasetFormat,
        max_file_bytes: Option<u64>,
    ) -> Vec<Range<usize>> {
        let format = format.get();
        let rows = 0..self.row_count();
        let row_bytes = |row| shape.bytes(self.row(row));
        let max_bytes = match max_file_bytes {
            // A file's schema and its batches' headers take the rest.
            Some(bytes) => bytes - bytes / 256 - 2048,
            // About sixteen files let several cores write at once.
            None if format.rows() == Rows::Packed => {
                let total: u64 = rows.clone().map(row_bytes).sum();
                (total / 16 + (1 << 20)).clamp(8 << 20, 510 << 20)
            }
            None => u64::MAX,
        };
        let mut files = runs(rows, max_bytes, row_bytes);
        if files.is_empty() && format.has_empty_files() {
            files.push(0..0);
        }
        files
    }

    /// Returns a layout for each batch of `rows`.
    pub fn batches(&self, rows: Range<usize>, shape: RowShape) -> impl Iterator<Item = Layout> {
        let batches = runs(rows, BATCH_BYTES as u64, |row| shape.bytes(self.row(row)));
        batches.into_iter().map(|batch| self.slice(batch))
    }
}

/// Cuts `rows` into runs of at most `max_bytes`, or of one row.
fn runs(rows: Range<usize>, max_bytes: u64, row_bytes: impl Fn(usize) -> u64) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    let mut filled = 0;
    for row in rows {
        let bytes = row_bytes(row);
        match runs.last_mut().filter(|_| filled + bytes <= max_bytes) {
            Some(run) => {
                run.end = row + 1;
                filled += bytes;
            }
            None => {
                runs.push(row..row + 1);
                filled = bytes;
            }
        }
    }
    runs
}
