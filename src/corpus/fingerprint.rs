//! A digest of documents and their order, and of nothing else.

use std::fmt;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128_with_seed;

use super::Document;

const BASE: u128 = 0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645;

/// A polynomial over the documents' hashes. Runs can be digested apart and then joined, so the
/// result does not depend on how a corpus is cut into files or shards. It is not cryptographic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Fingerprint(u128);

impl Fingerprint {
    pub fn push(&mut self, document: Document) {
        let hash = [document.id, document.meta, document.text]
            .iter()
            .fold(0, |seed, part| xxh3_128_with_seed(part.as_bytes(), seed as u64));
        self.0 = self.0.wrapping_mul(BASE).wrapping_add(hash);
    }

    /// Returns the fingerprint of this run followed by the run `next`, which has `documents`
    /// documents.
    pub fn then(self, next: Self, documents: u64) -> Self {
        let high = (documents >> 16) as u32;
        let low = documents as u16;
        let shift = BASE
            .wrapping_pow(1 << 16)
            .wrapping_pow(high)
            .wrapping_mul(BASE.wrapping_pow(low.into()));
        Self(self.0.wrapping_mul(shift).wrapping_add(next.0))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

impl TryFrom<String> for Fingerprint {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u128::from_str_radix(&hex, 16).map(Self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(texts: impl IntoIterator<Item = u32>) -> Fingerprint {
        let mut fingerprint = Fingerprint::default();
        texts.into_iter().for_each(|n| {
            fingerprint.push(Document {
                id: "d",
                text: &n.to_string(),
                meta: "{}",
                has_cells: false,
            })
        });
        fingerprint
    }

    #[test]
    fn cuts_do_not_matter_but_order_does() {
        for cut in [0, 1, 3000, 69_999] {
            assert_eq!(of(0..cut).then(of(cut..70_000), (70_000 - cut).into()), of(0..70_000));
        }
        assert_ne!(of([1, 2]), of([2, 1]));
    }
}
