//! Finding a benchmark's items in documents, by their n-grams.

mod benchmark;
mod folded;
mod templates;
mod verdict;

pub use benchmark::Benchmark;

#[cfg(test)]
mod tests;
