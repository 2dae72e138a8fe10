//! The phases of `quantile` and `sample`, which differ only in their ranking and their reasons.

use serde::{Deserialize, Serialize};

use super::decisions::DecisionWriter;
use super::{Collect, Collected, CorpusStep, Decided, Decisions, Plan, each_batch};
use crate::clean::ranking::{Loss, Ranking, Record, keep_largest};
use crate::clean::steps::{Quantile, Sample};
use crate::clean::{GroupTally, Judge, Rejection, Step, Verdict};
use crate::error::Result;
use crate::operations::shared::StageRunner;
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

trait Ranks {
    /// Returns the reason for a document past the quota.
    fn reason(&self) -> &'static str;
}

impl Ranks for Quantile {
    fn reason(&self) -> &'static str {
        if self.keep_top.is_some() { "below_cutoff" } else { "above_cutoff" }
    }
}

impl Ranks for Sample {
    fn reason(&self) -> &'static str {
        Self::REASON
    }
}

fn ranking(plan: &Plan) -> Ranking<'_> {
    match plan.step() {
        Step::Quantile(step) => step.ranking(&plan.steps, plan.own_documents()),
        Step::Sample(step) => step.ranking(&plan.steps, plan.own_documents()),
        _ => unreachable!("no other step ranks"),
    }
}

impl<S: Ranks> CorpusStep for S {
    fn stages() -> Vec<StageRunner> {
        vec![StageRunner::of::<Rank>()]
    }

    fn partitions(&self, plan: &Plan) -> usize {
        if ranking(plan).by.is_some() { plan.partitions_for(1) } else { 1 }
    }

    fn collect<'a>(&'a self, plan: &'a Plan, _: &Store) -> Result<Collect<'a>> {
        let ranking = ranking(plan);
        Ok(each_batch(move |pages, _, records| {
            ranking.collect(pages, |record| records.write_by_hash(record.group[0], &record))
        }))
    }

    fn decide(&self, plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Decided> {
        let mut decided = Decided::default();
        for (decisions, groups) in stages.run(&Rank { plan: plan.clone(), records: own.records })? {
            decided.decisions.extend(decisions);
            decided.groups.extend(groups);
            keep_largest(&mut decided.groups);
        }
        Ok(decided)
    }

    fn apply<'a>(&'a self, _: &'a Plan, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        decisions.judge(|_, losses| match losses.next() {
            None => Verdict::Keep,
            Some(Loss::NoValue) => Verdict::Remove(Rejection::new("no_value")),
            Some(Loss::PastQuota { value, cutoff }) => {
                Verdict::Remove(Rejection { value, limit: cutoff, ..Rejection::new(self.reason()) })
            }
        })
    }
}

/// Sorts the groups of each partition, and finds where each one's quota ends.
#[derive(Serialize, Deserialize)]
struct Rank {
    plan: Plan,
    records: Vec<PartitionedFile>,
}

impl Stage for Rank {
    const NAME: &'static str = "rank";
    const UNIT: &'static str = "tasks";
    type Output = (Option<PartitionedFile>, Vec<GroupTally>);

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.plan.phases().partitions(&self.plan)]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let budget = task.budget.for_long_sort();
            let records =
                PartitionedFile::sorted(store, &self.records, task.index, budget, Record::order)?;
            let mut decisions = DecisionWriter::new(&self.plan, task)?;
            let groups = ranking(&self.plan)
                .decide(records, |position, loss| decisions.write(position, loss))?;
            Ok((decisions.finish()?, groups))
        })
    }
}
