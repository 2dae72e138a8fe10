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

pub use clutter::clutter;
pub use hidden::{HIDDEN_REASON, is_hidden};
pub use ingest::{FileReport, ingest, ingest_if_text};
pub use input::limits::FileLimits;
pub use options::{Format, ReadOptions};
pub use output::notes::Skipped;
pub use output::sink::Destination;

#[cfg(test)]
mod tests;
