//! The Unigram model (Kudo 2018): each token has a probability, and a word takes its likeliest
//! path.

mod characters;
mod lattice;
mod model;
mod running_score;
mod seeds;
mod train;

pub(super) use characters::CharacterModel;
pub(super) use model::{Model, best_path};
pub(super) use running_score::RunningScore;
pub(super) use train::train;
