//! Byte-pair encoding: the trainers and the model.

mod model;
mod pairs;
mod parity;
mod queue;
mod ranks;
mod superwords;
mod train;

pub(super) use model::{Characters, MAX_RULES, Model, Rule};
pub(super) use pairs::{MAX_CELLS, Pairs};
pub use parity::ParityWindow;
pub(super) use parity::{LanguageCounts, train as train_with_parity};
pub(super) use superwords::{LateMerges, cut_into_words};
pub(super) use train::{Merged, learn_merges, train};

#[cfg(test)]
mod superword_tests;
#[cfg(test)]
mod tests;
