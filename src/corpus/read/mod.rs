//! Turns a caller's file into shards. A bad record costs that record, and is counted.
//!
//! `ingest` opens the `input`, and `dispatch` hands it to the one of the `formats` that `detect`
//! finds. That cuts it into records, which other threads `parse` and write to the `output`.

mod clutter;
mod detect;
mod dispatch;
mod formats;
mod hidden;
mod ingest;
mod input;
mod options;
mod output;
mod parse;
mod reader;
mod refusal;
mod split;

pub use clutter::clutter;
pub use detect::estimate_text_bytes;
pub use hidden::{HIDDEN_REASON, is_hidden};
pub use ingest::{FileReport, ingest, ingest_if_text};
pub use input::limits::FileLimits;
pub use options::{Format, ReadOptions};
pub use output::notes::Skipped;
pub use output::sink::Destination;
pub use reader::Part;
pub use split::{ReadPart, SplitFile};

#[cfg(test)]
mod tests;
