//! The phases of `exact_dedup`.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::duplicates::{Clustering, CollectAgainst, Findings, FindingsWriter};
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan, each_batch};
use crate::clean::Judge;
use crate::clean::dedup::TextKey;
use crate::clean::steps::ExactDedup;
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

impl CorpusStep for ExactDedup {
    fn stages() -> Vec<StageRunner> {
        vec![StageRunner::of::<CollectAgainst>(), StageRunner::of::<MatchKeys>()]
    }

    fn partitions(&self, plan: &Plan) -> usize {
        plan.partitions_for(1)
    }

    fn collect<'a>(&'a self, plan: &'a Plan, _: &Store) -> Result<Collect<'a>> {
        let clustering = Clustering::new(plan, &self.keep);
        Ok(each_batch(move |pages, offset, records| {
            pages.iter().try_for_each(|page| {
                let text = match self.key.as_ref().map(|key| key.evaluate(&page.row)) {
                    None => Cow::from(page.text),
                    Some(Some(value)) => value.into_canonical_json().into(),
                    Some(None) => return Ok(()),
                };
                let number = offset + page.position;
                let rank = clustering.rank(page, number);
                let key = TextKey::new(page, &text, number, rank, clustering.weight(page));
                records.write_by_hash(key.hash as u64, &key)
            })
        }))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let keys = CollectAgainst::run(plan, own, stages)?.records;
        Ok(Findings::merge(stages.run(&MatchKeys { plan: plan.clone(), keys })?, plan))
    }

    fn apply<'a>(&'a self, plan: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        Clustering::new(plan, &self.keep).apply("duplicate", decisions)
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
