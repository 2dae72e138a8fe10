//! Finding near-duplicates: signatures, bands, components, and a check of every removal.
//!
//! Documents go by number here. Those of the corpus named in `against` come first, and all stay.

mod bands;
mod check;
mod clusters;
mod components;
mod minhash;
mod shingle_set;
mod shingles;

pub use bands::{BandKey, Banding, Member, share_buckets};
pub use check::{Candidate, Checker};
pub use clusters::{ClusterTally, Clusters};
pub use components::Components;
pub use minhash::Signer;
pub use shingle_set::ShingleSet;
pub use shingles::{ShingleUnit, Shingler};

/// The kept document that another one copies.
#[derive(Clone, Debug, PartialEq)]
pub struct Twin {
    pub number: u64,
    pub id: String,
    pub similarity: f64,
    /// The twin and its copies so far, this one included.
    pub cluster_size: u64,
}

#[cfg(test)]
mod tests;
