//! Finds exact duplicates by their hashes, and near-duplicates by signatures, bands and components.
//!
//! Documents are identified by number here. Those of the corpora named in `against` come first, and
//! are all kept.

mod bands;
mod buckets;
mod check;
mod clusters;
mod components;
#[cfg(feature = "gpu")]
pub mod gpu;
mod keep;
mod key_filter;
mod minhash;
mod shingle_set;
mod shingles;
mod symbols;
mod text_key;
mod word_hashes;

pub use bands::{BandKey, Banding, find_shared_buckets};
pub use buckets::{BucketMember, SharedBuckets};
pub use check::{Candidate, Checker};
pub use clusters::{ClusterTally, Clusters, Original};
pub use keep::{Keep, Rank};
pub use key_filter::KeyFilter;
pub use minhash::Signer;
pub use shingle_set::ShingleSet;
pub use shingles::{ShingleUnit, Shingler};
pub use symbols::Symbols;
pub use text_key::TextKey;

#[cfg(test)]
mod tests;
