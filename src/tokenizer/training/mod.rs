//! Counts the pre-tokens of a corpus, and learns a tokenizer from the counts.

mod counter;
mod counts;
mod runs;
mod save;
mod special_tokens;
mod table;
mod train;
mod trainer;

pub use counter::Counter;
pub use counts::{Counts, MAX_PRE_TOKEN_BYTES};
pub use special_tokens::check_special_tokens;
pub use table::{CountTable, TableStats};
pub use trainer::{Algorithm, PreTokens, Trained, Trainer};
#[cfg(test)]
pub use {counts::max_thinning, runs::merge_runs};
