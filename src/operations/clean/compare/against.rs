//! The stage that computes the keys of the corpus named in `against`, as it is stored.

use serde::{Deserialize, Serialize};

use super::plan::ComparisonPlan;
use crate::corpus::Corpus;
use crate::error::Result;
use crate::operations::shared::{reserve_for_documents, text_bytes};
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub struct KeyAgainst {
    pub plan: ComparisonPlan,
    pub slices: Vec<Corpus>,
}

impl Stage for KeyAgainst {
    const NAME: &'static str = "key_against";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(&self.slices)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let cost = self.plan.comparison().memory_cost();
            reserve_for_documents(task, self.slices.iter(), cost)?;
            let mut keys = self.plan.key_writer(task, None)?;
            self.slices[task.index].scan(store, |start, documents| {
                task.advance(documents.text_bytes());
                let mut numbered = documents.iter().zip(start..);
                numbered.try_for_each(|(document, number)| keys.write(number, document))
            })?;
            keys.finish()
        })
    }
}
