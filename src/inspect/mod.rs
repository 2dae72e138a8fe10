//! Looking at a corpus without changing it: finding documents, and describing their fields.

pub mod histogram;
pub mod profile;
mod search;

pub use search::{SampleSize, Search, Selection};
