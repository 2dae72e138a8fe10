//! Finds the documents whose embeddings are close, without comparing all pairs.
//!
//! k-means gives each document a home cluster. Two are compared if the home of one is among the
//! clusters nearest to the other. The pairs that reach the threshold are then gone through in
//! the order of preference, so that each removed document names one that stays.

mod centroids;
mod neighbours;
mod resolve;

use serde::{Deserialize, Serialize};

pub use centroids::Centroids;
pub use neighbours::{Neighbour, Neighbours};
pub use resolve::resolve;

use super::dedup::Rank;

/// A document with its embedding, which has unit length or is zero.
#[derive(Serialize, Deserialize)]
pub struct Embedded {
    pub rank: Rank,
    pub number: u64,
    /// Says how many documents it counts as in the `count_field` of the one that is kept.
    pub weight: u64,
    pub id: String,
    pub vector: Vec<f32>,
}

#[cfg(test)]
mod tests;
