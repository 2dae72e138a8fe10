//! Byte-level byte-pair encoding: the trainer, the model, its cached encoder and its file format.

mod cache;
mod format;
mod model;
mod pairs;
mod train;

pub(super) use cache::Cache;
pub(super) use format::{Loaded, load};
pub(super) use model::Model;
pub use train::{Trained, Trainer};

#[cfg(test)]
mod tests;
