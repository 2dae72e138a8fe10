//! Finds a benchmark's items in documents, by their n-grams.

mod benchmark;
mod folded;
mod templates;
mod verdict;

pub use benchmark::{Benchmark, INDEX_BYTES_PER_TEXT_BYTE};

use super::steps::Decontaminate;

#[cfg(test)]
mod tests;
