//! The phases of `exact_dedup`.

use serde::{Deserialize, Serialize};

use super::collector::Collector;
use super::duplicates::{Clustering, FilterKeys, Findings, FindingsWriter, LookUpKeys};
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan};
use crate::clean::dedup::{BandKey, TextKey};
use crate::clean::steps::ExactDedup;
use crate::clean::{Judge, Page};
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::shuffle::{PartitionWriter, PartitionedFile};
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

impl CorpusStep for ExactDedup {
    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<FilterKeys>(),
            StageRunner::of::<LookUpKeys>(),
            StageRunner::of::<MatchKeys>(),
        ]
    }

    fn partitions(&self, plan: &Plan) -> usize {
        plan.partitions_for_keys(1)
    }

    fn collect<'a>(&'a self, plan: &'a Plan, _: &Store) -> Result<Collect<'a>> {
        Ok(Box::new(move || {
            Box::new(Hashing {
                step: self,
                clustering: Clustering::new(plan, &self.keep),
                keys: Vec::new(),
            })
        }))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let keys = LookUpKeys::run(plan, own, stages)?.records;
        Ok(Findings::merge(stages.run(&MatchKeys { plan: plan.clone(), keys })?, plan))
    }

    fn apply<'a>(&'a self, plan: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        Clustering::new(plan, &self.keep).apply("duplicate", decisions)
    }
}

struct Hashing<'a> {
    step: &'a ExactDedup,
    clustering: Clustering<'a>,
    keys: Vec<BandKey>,
}

impl Collector for Hashing<'_> {
    fn collect(
        &mut self,
        pages: &[Page],
        offset: u64,
        records: &mut PartitionWriter,
    ) -> Result<()> {
        for page in pages {
            let number = offset + page.position;
            let mut key = 0;
            if let Some(text) = self.step.compared(page) {
                let rank = self.clustering.rank(page, number);
                let record = TextKey::new(page, &text, number, rank, self.clustering.weight(page));
                key = record.hash as u64;
                records.write_by_hash(key, &record)?;
            }
            self.keys.push(BandKey { key, number });
        }
        Ok(())
    }

    fn take_keys(&mut self) -> Vec<BandKey> {
        std::mem::take(&mut self.keys)
    }
}

/// Finds the duplicates in each partition of the keys.
#[derive(Serialize, Deserialize)]
struct MatchKeys {
    plan: Plan,
    keys: Vec<PartitionedFile>,
}

impl Stage for MatchKeys {
    const NAME: &'static str = "match_keys";
    const UNIT: &'static str = "tasks";
    type Output = Findings;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.plan.partitions()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Findings> + Sync> {
        Ok(|task: &mut Task| {
            let budget = task.budget.clone();
            let keys =
                PartitionedFile::sorted(store, &self.keys, task.index, budget, TextKey::order)?;
            let mut findings = FindingsWriter::new(&self.plan, task)?;
            TextKey::find_duplicates(keys, self.plan.first_own, |key, original| {
                findings.duplicate(key.number, key.weight, original)
            })?;
            findings.finish()
        })
    }
}
