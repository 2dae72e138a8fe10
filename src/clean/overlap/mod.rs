//! Finding a benchmark's items in documents, by their n-grams.

mod benchmark;
mod folded;
mod templates;
mod verdict;

pub use benchmark::Benchmark;
pub use verdict::OverlapJudge;

#[cfg(test)]
mod tests;
