//! The tables of named resources, and of what belongs to them.

pub mod corpus_files;
pub mod erasures;
pub mod metrics;
pub mod resources;
