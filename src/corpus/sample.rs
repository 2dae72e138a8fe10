//! Picks documents by a seeded hash of their text, so that copies always fall on the same side.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// Returns whether `text` is among the `fraction` of all texts that `seed` sets aside.
pub fn is_held_out(text: &str, fraction: f64, seed: u64) -> bool {
    fraction > 0.0
        && ((xxh3_64_with_seed(text.as_bytes(), seed) >> 11) as f64)
            < fraction * (1u64 << 53) as f64
}

/// The documents to measure on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sample {
    All,
    Holdout { fraction: f64, seed: u64 },
}

impl Sample {
    pub fn fraction(self) -> f64 {
        match self {
            Self::All => 1.0,
            Self::Holdout { fraction, .. } => fraction,
        }
    }

    pub fn contains(self, text: &str) -> bool {
        match self {
            Self::All => true,
            Self::Holdout { fraction, seed } => is_held_out(text, fraction, seed),
        }
    }
}
