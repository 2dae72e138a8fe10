//! The phases of `line_dedup`.

use serde::{Deserialize, Serialize};

use super::decisions::DecisionWriter;
use super::deletions::delete;
use super::duplicates::CollectAgainst;
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan, each_batch};
use crate::clean::Judge;
use crate::clean::repetition::lines::{LineKey, LineRule, widen};
use crate::clean::steps::LineDedup;
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

const TYPICAL_LINE_BYTES: u64 = 60;

impl CorpusStep for LineDedup {
    fn stages() -> Vec<StageRunner> {
        vec![StageRunner::of::<CollectAgainst>(), StageRunner::of::<MatchLines>()]
    }

    fn partitions(&self, plan: &Plan) -> usize {
        plan.partitions_by_text(TYPICAL_LINE_BYTES)
    }

    fn collect<'a>(&'a self, _: &'a Plan, _: &Store) -> Result<Collect<'a>> {
        Ok(each_batch(move |pages, offset, records| {
            pages.iter().try_for_each(|page| {
                let number = offset + page.position;
                let mut keys = self.unit.keys(page.text, number, self.min_chars as usize);
                keys.try_for_each(|key| records.write_by_hash(key.hash, &key))
            })
        }))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let keys = CollectAgainst::run(plan, own, stages)?.records;
        let cuts = stages.run(&MatchLines { plan: plan.clone(), step: self.clone(), keys })?;
        Ok(Decided { decisions: cuts.into_iter().flatten().collect(), ..Decided::default() })
    }

    fn apply<'a>(&'a self, plan: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        delete(plan, decisions, widen, false)
    }
}

/// Counts the documents of each line in a partition of the keys.
#[derive(Serialize, Deserialize)]
struct MatchLines {
    plan: Plan,
    step: LineDedup,
    keys: Vec<PartitionedFile>,
}

impl Stage for MatchLines {
    const NAME: &'static str = "match_lines";
    const UNIT: &'static str = "tasks";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.plan.partitions()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        let LineDedup { max_count, keep_first, .. } = self.step;
        let rule = LineRule { max_count, keep_first, first_own: self.plan.first_own };
        Ok(move |task: &mut Task| {
            let budget = task.budget.for_long_sort();
            let keys =
                PartitionedFile::sorted(store, &self.keys, task.index, budget, LineKey::order)?;
            let mut cuts = DecisionWriter::new(&self.plan, task)?;
            rule.find(keys, |number, cut| cuts.write(number - rule.first_own, cut))?;
            cuts.finish()
        })
    }
}
