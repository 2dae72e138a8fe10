//! Finds exact duplicates by the hashes of their texts.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{Original, Rank};
use crate::clean::Page;
use crate::error::Result;

#[derive(Serialize, Deserialize)]
pub struct TextKey {
    /// Among a trillion documents, the odds that any two have the same 128 bits by chance are
    /// 10^-15.
    #[serde(with = "postcard::fixint::le")]
    pub hash: u128,
    rank: Rank,
    pub number: u64,
    /// Says how many documents it counts as in the `count_field` of the one that is kept.
    pub weight: u64,
    id: Box<str>,
}

impl TextKey {
    /// `text` is what the page is compared by.
    pub fn new(page: &Page, text: &str, number: u64, rank: Rank, weight: u64) -> Self {
        Self { hash: Self::hash_of(text), rank, number, weight, id: page.id().into() }
    }

    pub fn hash_of(text: &str) -> u128 {
        xxh3_128(text.as_bytes())
    }

    pub fn order(&self) -> (u128, Rank, u64) {
        (self.hash, self.rank.clone(), self.number)
    }

    /// Emits each duplicate numbered from `first_own` on, with the kept document that it copies.
    /// `keys` must be in their [`order`](Self::order).
    pub fn find_duplicates(
        keys: impl Iterator<Item = Result<Self>>,
        first_own: u64,
        mut emit: impl FnMut(&Self, &Original) -> Result<()>,
    ) -> Result<()> {
        let mut first = None::<(u128, Original)>;
        for key in keys {
            let key = key?;
            match &mut first {
                Some((same, original)) if *same == key.hash && key.number >= first_own => {
                    original.cluster_size += 1;
                    emit(&key, original)?;
                }
                Some((same, _)) if *same == key.hash => {}
                _ => {
                    let Self { hash, number, id, .. } = key;
                    let id = id.into();
                    first = Some((hash, Original { number, id, similarity: 1.0, cluster_size: 1 }))
                }
            }
        }
        Ok(())
    }
}
