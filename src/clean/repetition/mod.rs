//! Finds the lines and the passages that a corpus repeats, and cuts them out of its documents.
//!
//! Documents are numbered as in `clean::dedup`. Those of `against` come first, and lose nothing.

mod cut;
pub mod lines;
pub mod passages;
mod spans;

pub use cut::{Cut, Place, RepeatedText, keep_most_repeated, merge_cuts, without};

#[cfg(test)]
mod tests;
