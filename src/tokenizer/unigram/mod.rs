//! The Unigram model (Kudo 2018): each token has a probability, and a word takes its likeliest
//! path.

mod lattice;
mod model;
mod seeds;
mod train;

pub(super) use model::{Model, best_path};
pub(super) use train::train;
