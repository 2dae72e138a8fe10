//! The stage of `exact_dedup`.

use serde::{Deserialize, Serialize};

use super::findings::Found;
use super::{Comparing, Findings};
use crate::clean::steps::TextKey;
use crate::error::Result;
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::Store;

/// Finds the copies in each part of the keys.
#[derive(Serialize, Deserialize)]
pub struct MatchKeys {
    pub comparing: Comparing,
    pub keys: Vec<PartitionedFile>,
}

impl Stage for MatchKeys {
    const NAME: &'static str = "match_keys";
    const UNIT: &'static str = "tasks";
    type Output = Found;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.comparing.parts()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Found> + Sync> {
        Ok(|task: &mut Task| {
            let order = |key: &TextKey| (key.hash, key.number);
            let keys =
                PartitionedFile::sorted(store, &self.keys, task.index, task.budget.clone(), order)?;
            let mut findings = Findings::new(&self.comparing, task)?;
            TextKey::find_copies(keys, self.comparing.first_own, |copy, twin| {
                findings.copy(copy, twin)
            })?;
            findings.finish()
        })
    }
}
