//! Counts the pre-tokens of a corpus, and learns a tokenizer from the counts.

mod counter;
mod counts;
mod method;
mod runs;
mod save;
mod special_tokens;
mod table;
mod train;
mod trainer;

pub use counter::Counter;
pub use counts::{Counts, MAX_PRE_TOKEN_BYTES};
pub use method::{Method, Superword};
pub use special_tokens::check_special_tokens;
pub use table::{CountTable, MAX_TABLE_MEMORY, TableStats};
pub use trainer::{Algorithm, PreTokens, Trained, Trainer};
#[cfg(test)]
pub use {counts::max_thinning, runs::merge_runs};
