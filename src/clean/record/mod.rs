//! What a job records about its cleaning: counts, removals, changes and warnings.

mod audit;
mod change;
mod document_ref;
mod ledger;
mod redactor;
mod removal;
mod tally;

pub use audit::{ShardLoss, audit_corpus, audit_files, audit_steps};
pub use change::{Change, ChangedDocument, around_first_difference};
pub use document_ref::{DocumentRef, MAX_EXCERPT_CHARS};
pub use ledger::{Entry, Ledger, LedgerFile, LedgerSearch};
pub use redactor::Redactor;
pub use removal::Removal;
pub use tally::{GroupTally, SourceTally, StepTally};
