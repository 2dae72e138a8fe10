//! Finds near-duplicates by signatures, bands and components, and checks every removal.
//!
//! Documents are identified by number here. Those of the corpus named in `against` come first, and
//! are all kept.

mod bands;
mod buckets;
mod check;
mod clusters;
mod components;
mod minhash;
mod settings;
mod shingle_set;
mod shingles;
mod symbols;

pub use bands::{BandKey, Banding, find_shared_buckets};
pub use buckets::{BucketMember, SharedBuckets};
pub use check::{Candidate, Checker};
pub use clusters::{ClusterTally, Clusters, Original};
pub use minhash::Signer;
pub use settings::{ExactDedup, NearDedup};
pub use shingle_set::ShingleSet;
pub use shingles::{ShingleUnit, Shingler};
pub use symbols::Symbols;

#[cfg(test)]
mod tests;
