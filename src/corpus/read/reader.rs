//! What each input format must provide, and the limits that all of them keep to.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Format;
use super::input::window::Window;
use super::output::sink::Sink;
use crate::corpus::MAX_DOCUMENT_BYTES;
use crate::error::Result;

/// Caps how much of a file is looked at to detect its format and layout.
pub const HEAD_BYTES: usize = 64 << 10;

/// Caps the bytes that one record may take in a file. Escapes can triple a text.
pub const MAX_RECORD_BYTES: usize = 4 * MAX_DOCUMENT_BYTES;

/// What a format's file provides, as its `READER`.
pub struct Reader {
    pub extensions: &'static [&'static str],
    /// Tests whether a file's first 512 bytes are this format's. A format without this test gets
    /// its input as UTF-8.
    pub has_magic: Option<fn(&[u8]) -> bool>,
    pub read: fn(Window, &mut Sink) -> Result<()>,
}

/// Whole lines of a JSONL file, or whole row groups of a Parquet file.
#[derive(Clone, Serialize, Deserialize)]
pub struct Part {
    pub bytes: Range<u64>,
    /// Holds the number of the first line or row, counted from 1.
    pub(super) first_record: u64,
    /// For Parquet it holds the indexes of the row groups, and the bytes of the file's footer.
    pub(super) row_groups: Option<(Range<usize>, Range<u64>)>,
}

impl Part {
    pub(super) fn format(&self) -> Format {
        if self.row_groups.is_some() { Format::Parquet } else { Format::Jsonl }
    }
}
