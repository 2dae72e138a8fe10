//! Cleaning: steps that change or remove documents, and a ledger that accounts for every one.

pub mod gibberish;
mod ledger;
mod page;
mod pass;
mod preset;
mod preview;
mod script;
mod step;
pub mod steps;
mod words;

pub use gibberish::Models;
pub use ledger::{DocumentRef, Ledger, LedgerFile, LedgerFilter, Removal, StepTally};
pub use page::Page;
pub use pass::{Change, Fate, Pass, Pipeline};
pub use preset::Preset;
pub use preview::{Preview, preview};
pub use step::{
    CorpusStep, DocumentStep, Duplicate, Keyed, Keys, Rejection, Runner, Settings, Share, Verdict,
};
pub use steps::Step;

#[cfg(test)]
mod tests;
