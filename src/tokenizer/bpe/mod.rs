//! Byte-pair encoding: the trainer and the model.

mod model;
mod pairs;
mod ranks;
mod train;

pub(super) use model::{Characters, MAX_RULES, Model, Rule};
pub(super) use pairs::{MAX_CELLS, Pairs};
pub(super) use train::{learn_merges, train};

#[cfg(test)]
mod tests;
