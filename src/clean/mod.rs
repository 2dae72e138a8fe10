//! Cleaning: steps that change or remove documents, and a ledger that accounts for every one.

mod audit;
pub mod dedup;
mod document_ref;
pub mod gibberish;
mod keys;
mod ledger;
mod memory;
pub mod overlap;
mod pass;
mod pii;
mod preset;
mod redactor;
mod share;
mod slice;
mod step;
pub mod steps;
mod text;

pub use audit::{ShardLoss, audit_corpus, audit_files, audit_metadata};
pub use document_ref::DocumentRef;
pub use gibberish::Models;
pub use keys::KeyWriter;
pub use ledger::{Ledger, LedgerFile, LedgerFilter, Removal, StepTally};
pub use memory::{is_removed_unread, memory_cost};
pub use pass::{Change, Duplicate, Outcome, Pass, passes};
pub use preset::Preset;
pub use redactor::Redactor;
pub use share::Share;
pub use slice::CleanedSlice;
pub use step::{Comparison, DocumentStep, Judge, MetadataEdit, Rejection, Settings, Verdict};
pub use steps::Step;
pub use text::page::Page;

#[cfg(test)]
mod tests;
