//! The stage of `exact_dedup`.

use serde::{Deserialize, Serialize};

use super::findings::{Findings, FindingsWriter};
use super::plan::ComparisonPlan;
use crate::clean::steps::TextKey;
use crate::error::Result;
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::Store;

/// Finds the duplicates in each partition of the keys.
#[derive(Serialize, Deserialize)]
pub struct MatchKeys {
    pub plan: ComparisonPlan,
    pub keys: Vec<PartitionedFile>,
}

impl Stage for MatchKeys {
    const NAME: &'static str = "match_keys";
    const UNIT: &'static str = "tasks";
    type Output = Findings;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.plan.key_partitions()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Findings> + Sync> {
        Ok(|task: &mut Task| {
            let order = |key: &TextKey| (key.hash, key.number);
            let keys =
                PartitionedFile::sorted(store, &self.keys, task.index, task.budget.clone(), order)?;
            let mut findings = FindingsWriter::new(&self.plan, task)?;
            TextKey::find_duplicates(keys, self.plan.first_own, |number, original| {
                findings.duplicate(number, original)
            })?;
            findings.finish()
        })
    }
}
