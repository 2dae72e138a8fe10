//! The stage that collects from the corpora named in `against`, as they are stored.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::clean::{CleanedSlice, step_memory_cost};
use crate::error::Result;
use crate::operations::clean::corpus_steps::{Collected, Plan};
use crate::operations::shared::{TARGET_TASKS, into_tasks, reserve_for_documents, text_bytes};
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

#[derive(Serialize, Deserialize)]
pub struct CollectAgainst {
    plan: Plan,
    slices: Vec<CleanedSlice>,
}

impl CollectAgainst {
    /// Returns the records and slices of `against`, followed by the job's `own`.
    pub fn run(plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Collected> {
        let slices =
            into_tasks(&plan.against.corpus, TARGET_TASKS).into_iter().map(CleanedSlice::against);
        let stage = Self { plan: plan.clone(), slices: slices.collect() };
        Ok(Collected {
            records: stages.run(&stage)?.into_iter().flatten().chain(own.records).collect(),
            slices: stage.slices.into_iter().chain(own.slices).collect(),
        })
    }
}

impl Stage for CollectAgainst {
    const NAME: &'static str = "key_against";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|slice| &slice.documents))
    }

    fn uses_gpu(&self) -> bool {
        self.plan.uses_gpu()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        let collect = self.plan.phases().collect(&self.plan, store)?;
        Ok(move |task: &mut Task| {
            let slices = self.slices.iter().map(|slice| &slice.documents);
            reserve_for_documents(task, slices, step_memory_cost(self.plan.step()))?;
            let mut records = self.plan.record_writer(task)?;
            let mut collector = collect();
            self.slices[task.index].scan(store, |_, batch| {
                task.advance(batch.text_bytes());
                collector.collect(&batch.pages().collect_vec(), 0, &mut records)
            })?;
            // The job's log takes what a worker prints.
            collector.finish(&mut records)?.inspect(|warning| eprintln!("{warning}"));
            records.finish()
        })
    }
}
