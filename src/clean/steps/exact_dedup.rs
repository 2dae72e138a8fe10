//! Removes documents whose text is byte for byte that of an earlier one.

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use xxhash_rust::xxh3::xxh3_128;

use crate::clean::{CorpusStep, Duplicate, Keys, Models, Runner, Settings};
use crate::error::Result;

/// Keeps the first copy of each text.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ExactDedup {}

impl Settings for ExactDedup {
    fn runner<'a>(&'a self, _: &'a Models, _: usize) -> Result<Runner<'a>> {
        Ok(Runner::Corpus(self))
    }
}

impl CorpusStep for ExactDedup {
    /// Among a trillion documents, the odds that any two share 128 bits by chance are 10^-15.
    fn key(&self, text: &str) -> Vec<u8> {
        xxh3_128(text.as_bytes()).to_le_bytes().into()
    }

    fn duplicates(&self, keys: &Keys) -> Result<Vec<Duplicate>> {
        let (mut first_copies, mut copies) = (HashMap::<[u8; 16], u64>::new(), Vec::new());
        keys(&mut |document| {
            let key = document.key.try_into().expect("a key is 128 bits");
            let original = *first_copies.entry(key).or_insert(document.position);
            if original != document.position {
                copies.push((document.position, original));
            }
        })?;
        drop(first_copies);

        // Ids are long and few are needed, so they are fetched in a second reading.
        let mut ids: HashMap<u64, String> =
            copies.iter().map(|&(_, original)| (original, String::new())).collect();
        keys(&mut |document| {
            ids.entry(document.position).and_modify(|id| *id = document.id);
        })?;
        let duplicate = |(position, original_position)| Duplicate {
            position,
            original_position,
            original_id: ids[&original_position].clone(),
            similarity: 1.0,
        };
        Ok(copies.into_iter().map(duplicate).collect())
    }
}
