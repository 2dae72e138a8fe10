//! How well a tokenizer compresses a corpus.

mod groups;
mod metrics;
mod tally;

pub use groups::{MISSING_GROUP, MOST_GROUPS, check_group_count, group_documents};
pub use metrics::{Metrics, Subject};
pub use tally::{Tallier, Tally};
