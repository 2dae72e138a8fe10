//! Removes documents whose text is byte for byte that of an earlier one.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

pub use crate::clean::dedup::ExactDedup;
use crate::clean::dedup::Original;
use crate::clean::{Comparison, Settings};
use crate::corpus::Document;
use crate::error::Result;

impl Settings for ExactDedup {
    fn comparison(&self) -> Option<Comparison<'_>> {
        Some(Comparison::Exact(self))
    }
}

#[derive(Serialize, Deserialize)]
pub struct TextKey {
    /// Among a trillion documents, the odds that any two have the same 128 bits by chance are
    /// 10^-15.
    #[serde(with = "postcard::fixint::le")]
    pub hash: u128,
    pub number: u64,
    id: String,
}

impl TextKey {
    pub fn new(number: u64, document: Document) -> Self {
        Self { hash: xxh3_128(document.text.as_bytes()), number, id: document.id.into() }
    }

    /// Emits each duplicate numbered from `first_own` on, with the kept document that it copies.
    /// `keys` must be sorted by hash and number.
    pub fn find_duplicates(
        keys: impl Iterator<Item = Result<Self>>,
        first_own: u64,
        mut emit: impl FnMut(u64, &Original) -> Result<()>,
    ) -> Result<()> {
        let mut first = None::<(u128, Original)>;
        for key in keys {
            let Self { hash, number, id } = key?;
            match &mut first {
                Some((same, original)) if *same == hash && number >= first_own => {
                    original.cluster_size += 1;
                    emit(number, original)?;
                }
                Some((same, _)) if *same == hash => {}
                _ => {
                    first = Some((hash, Original { number, id, similarity: 1.0, cluster_size: 1 }))
                }
            }
        }
        Ok(())
    }
}
