//! Turns raw text into LLM pre-training data. `docs/architecture.md` maps the modules.

pub mod api;
pub mod checkpoint;
pub mod clean;
pub mod cli;
mod commit_point;
pub mod corpus;
pub mod db;
pub mod error;
pub mod jobs;
pub mod measure;
pub mod name;
pub mod operations;
pub mod pack;
mod pages;
pub mod resource;
pub mod s3;
pub mod stages;
pub mod store;
#[cfg(test)]
mod testing;
pub mod tokenizer;

/// The version and a hash of the sources. One build, spec and input always give the same bytes.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));
