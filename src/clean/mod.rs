//! Cleaning: steps that change or remove documents, and a ledger that accounts for every one.

pub mod dedup;
pub mod gibberish;
mod ledger;
mod letters;
mod mojibake;
pub mod overlap;
mod page;
mod pass;
mod preset;
mod script;
mod step;
pub mod steps;
mod words;

pub use gibberish::Models;
pub use ledger::{DocumentRef, Ledger, LedgerFile, LedgerFilter, Removal, StepTally};
pub use page::Page;
pub use pass::{Change, Duplicate, Outcome, Pass, passes};
pub use preset::Preset;
pub use step::{Comparison, DocumentStep, Judge, Rejection, Settings, Share, Verdict};
pub use steps::Step;

#[cfg(test)]
mod tests;
