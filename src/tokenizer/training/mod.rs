//! Counts the pre-tokens of a corpus, and learns a tokenizer from the counts.

mod counter;
mod counts;
mod runs;
mod save;
mod train;
mod trainer;

pub use counter::Counter;
pub use counts::{Counts, MAX_PRE_TOKEN_BYTES, max_thinning};
pub use runs::merge_runs;
pub use train::MAX_TABLE_BYTES;
pub use trainer::{Algorithm, PreTokens, Trained, Trainer};
