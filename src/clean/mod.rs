//! Cleaning: steps that change or remove documents, and a ledger that accounts for every one.

pub mod addresses;
pub mod dedup;
pub mod external;
pub mod gibberish;
mod memory;
mod models;
pub mod overlap;
mod pass;
mod pii;
mod preset;
pub mod ranking;
mod record;
pub mod repetition;
mod rules;
pub mod semantic;
mod settings;
mod step;
pub mod steps;
mod text;
mod verdict;

pub use memory::{is_removed_unread, memory_cost, step_memory_cost};
pub use models::Models;
pub use pass::{Batch, CleanedSlice, Observations, Outcome, Pass, Recorder, passes};
pub use preset::Preset;
pub use record::{
    Change, ChangedDocument, DocumentRef, Entry, GroupTally, Ledger, LedgerFile, LedgerSearch,
    Redactor, Removal, ShardLoss, SourceTally, StepTally, audit_corpus, audit_files, audit_steps,
};
pub use settings::{Against, FieldName, Share, StepOptions};
pub use step::{DocumentStep, Judge, Settings, StepContext, page_by_page};
pub use steps::Step;
pub use text::page::Page;
pub use verdict::{Rejection, Verdict};

#[cfg(test)]
mod tests;
