//! Locality-sensitive hashing: documents whose signatures agree on a whole band share a bucket.

use serde::{Deserialize, Serialize};

use super::check::MAX_KEPT_IN_BUCKET;
use crate::error::Result;

const MAX_HASHES: usize = 128;
/// The minimum chance that two documents just at the threshold share a bucket.
const MIN_RECALL: f64 = 0.99;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Banding {
    pub bands: usize,
    pub rows: usize,
}

impl Banding {
    /// Chooses the longest bands, and so the fewest false candidates, that keep the recall.
    pub fn for_threshold(threshold: f64) -> Self {
        let with_rows = |rows: usize| {
            let missed = 1.0 - threshold.powi(rows as i32);
            let bands =
                (1..=MAX_HASHES / rows).find(|n| missed.powi(*n as i32) <= 1.0 - MIN_RECALL)?;
            Some(Self { bands, rows })
        };
        (1..=MAX_HASHES).rev().find_map(with_rows).unwrap_or(Self { bands: MAX_HASHES, rows: 1 })
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BandKey {
    #[serde(with = "postcard::fixint::le")]
    pub key: u64,
    pub number: u64,
}

/// A document in a bucket. A bucket's members are consecutive, and begin with the document `first`.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Member {
    pub first: u64,
    pub number: u64,
}

/// Emits the members of each bucket in which something could be removed: it has two documents, and
/// one is numbered from `first_own` on. `keys` are sorted.
pub fn find_shared_buckets(
    keys: impl Iterator<Item = Result<BandKey>>,
    first_own: u64,
    mut emit: impl FnMut(Member) -> Result<()>,
) -> Result<()> {
    let mut bucket = None::<BandKey>;
    let mut waiting = Vec::new();
    for next in keys {
        let next = next?;
        match bucket.filter(|first| first.key == next.key) {
            None => {
                bucket = Some(next);
                waiting.clear();
                waiting.push(next.number);
            }
            Some(_) if next.number < first_own => {
                waiting.extend((waiting.len() < MAX_KEPT_IN_BUCKET).then_some(next.number));
            }
            Some(first) => {
                let mut numbers = waiting.drain(..).chain([next.number]);
                numbers.try_for_each(|number| emit(Member { first: first.number, number }))?;
            }
        }
    }
    Ok(())
}
