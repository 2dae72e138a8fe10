//! Turns raw text into LLM pre-training data. `docs/architecture.md` maps the modules.
//!
//! What a release promises is the command line, the HTTP API, and the two items here.

mod api;
mod catalog;
mod checkpoint;
mod clean;
mod cli;
mod commit_point;
mod corpus;
mod db;
mod error;
mod expression;
mod html;
mod inspect;
mod jobs;
mod measure;
mod memory;
mod models;
mod name;
mod operations;
mod pack;
mod pages;
mod resource;
mod s3;
mod scale;
mod shuffle;
mod simd;
mod stages;
mod store;
#[cfg(test)]
mod testing;
mod tokenizer;

pub use cli::main;

/// The version and a hash of the sources. One build, spec and input always give the same bytes.
pub const BUILD: &str = concat!(env!("CARGO_PKG_VERSION"), "+", env!("SOURCE_HASH"));

/// Returns an environment variable, unless it is unset or empty.
fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// This is for the repository's own tests, fuzzers and tools. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::clean::gibberish::{logistic, ngram};
    pub use crate::clean::{Batch, Models, Pass, Step, passes};
    pub use crate::corpus::read::{Destination, FileLimits, ingest};
    pub use crate::corpus::{Document, is_held_out};
    pub use crate::db::Db;
    pub use crate::error::Code;
    pub use crate::expression::{Expression, Row};
    pub mod html {
        pub use crate::html::*;
    }
    pub use crate::memory::{MemoryFlag, MemoryPool};
    pub use crate::models::{Device, Embedder, fasttext};
    pub use crate::pack::{Layout, Piece, Strategy};
    pub use crate::store::{FORMAT_VERSION, sha256};
    pub use crate::tokenizer::{
        EXPORTS, EncodeOptions, Ids, PreTokenizer, Roles, Scratch, Splitter, Tokenizer,
        TokenizerFolder,
    };
}
