//! The stage that is one pass over the documents.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::compare::ComparisonPlan;
use super::gibberish::ModelFiles;
use super::writer::CleanedWriter;
use crate::clean::gibberish::Specimens;
use crate::clean::{
    Change, CleanedSlice, Duplicate, LedgerFile, Models, Outcome, Pass, ShardLoss, Step, StepTally,
    is_removed_unread, memory_cost,
};
use crate::corpus::{Documents, Shard};
use crate::error::Result;
use crate::operations::shared::{READING, reserve_by_text, text_bytes};
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

#[derive(Serialize, Deserialize)]
pub struct ApplySteps {
    pub slices: Vec<CleanedSlice>,
    pub steps: Vec<Step>,
    pub models: ModelFiles,
    /// Selects the steps that this pass applies.
    pub range: Range<usize>,
    /// Holds what the step just before `range` found, with a partition for each slice.
    pub duplicates: Vec<PartitionedFile>,
    /// Holds the step just after `range`. Without one, this is the last pass.
    pub next_comparison: Option<ComparisonPlan>,
    pub examples: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct PassOutput {
    pub tallies: Vec<StepTally>,
    pub losses: Vec<ShardLoss>,
    pub specimens: Specimens,
    pub changes: Vec<Change>,
    /// Every pass but the last writes outcomes and keys.
    pub outcomes: Option<Blob>,
    pub keys: Option<PartitionedFile>,
    /// Only the last pass writes what was kept and what was removed.
    pub shards: Vec<Shard>,
    pub ledger: Vec<LedgerFile>,
}

impl PassOutput {
    /// Adds a later task's output, apart from its outcomes and keys.
    pub fn add(&mut self, other: Self) {
        self.tallies.iter_mut().zip(&other.tallies).for_each(|(sum, tally)| sum.add(tally));
        self.losses.extend(other.losses);
        self.specimens.merge(&other.specimens);
        self.changes.extend(other.changes);
        self.shards.extend(other.shards);
        self.ledger.extend(other.ledger);
    }
}

impl Stage for ApplySteps {
    const NAME: &'static str = "apply_steps";
    const UNIT: &'static str = "bytes";
    type Output = PassOutput;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|slice| &slice.documents))
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<PassOutput> + Sync> {
        let models = self.models.load(store)?;
        let benchmark =
            self.next_comparison.as_ref().map_or(Ok(None), |next| next.benchmark(store))?;
        // The first pass reserves for all steps, so that a job is refused before it has done much.
        let cost = memory_cost(&self.steps[self.range.start..]);
        let cost_of = move |text: &str| match is_removed_unread(&self.steps, text) {
            true => READING,
            false => cost,
        };
        Ok(move |task: &mut Task| {
            let slices = self.slices.iter().map(|slice| &slice.documents);
            reserve_by_text(task, slices, cost, cost_of)?;
            let Some(plan) = &self.next_comparison else {
                let mut writer = CleanedWriter::default();
                let output = self.pass(&models, task, |task, _, documents, outcomes| {
                    let mut judged = documents.iter().zip(&outcomes);
                    judged.try_for_each(|(document, outcome)| writer.write(task, document, outcome))
                })?;
                let (shards, ledger) = writer.finish(task)?;
                return Ok(PassOutput { shards, ledger, ..output });
            };
            let first = plan.first_number(&self.slices[task.index]);
            let mut keys = plan.key_writer(task, benchmark.as_ref())?;
            let mut file = task.create_frames("outcomes")?;
            let output = self.pass(&models, task, |_, start, documents, outcomes| {
                for ((document, outcome), number) in
                    documents.iter().zip(&outcomes).zip(first + start..)
                {
                    outcome.of(document).map_or(Ok(()), |kept| keys.write(number, kept))?;
                }
                file.write(&outcomes)
            })?;
            Ok(PassOutput { outcomes: Some(file.finish()?), keys: keys.finish()?, ..output })
        })
    }
}

impl ApplySteps {
    /// Calls `emit` with each shard's first position, documents and new outcomes.
    fn pass(
        &self,
        models: &Models,
        task: &mut Task,
        mut emit: impl FnMut(&mut Task, u64, Documents, Vec<Outcome>) -> Result<()>,
    ) -> Result<PassOutput> {
        let store = task.store;
        let order = |duplicate: &Duplicate| duplicate.position;
        let mut duplicates = PartitionedFile::sorted(
            store,
            &self.duplicates,
            task.index,
            task.budget.divided_by(2),
            order,
        )?
        .peekable();
        let mut losses = Vec::new();
        let mut pass = Pass::new(&self.steps, self.range.clone(), models);
        pass.examples_wanted = self.examples;
        self.slices[task.index].scan(store, |start, documents, mut outcomes| {
            let removed_before: Vec<_> = pass.tallies.iter().map(|tally| tally.removed).collect();
            for ((document, outcome), position) in documents.iter().zip(&mut outcomes).zip(start..)
            {
                match duplicates
                    .next_if(|next| next.as_ref().map_or(true, |next| next.position == position))
                {
                    Some(duplicate) => pass.remove_duplicate(duplicate?, document, outcome),
                    None => pass.run(position, document, outcome)?,
                }
            }
            let removed = pass
                .tallies
                .iter()
                .zip(removed_before)
                .map(|(tally, before)| tally.removed - before);
            let lost = removed.enumerate().filter(|(_, removed)| *removed > 0);
            losses.extend(lost.map(|(step, removed)| ShardLoss { start, step, removed }));
            emit(task, start, documents, outcomes)?;
            task.advance(documents.text_bytes());
            Ok(())
        })?;
        let Pass { tallies, specimens, changes, .. } = pass;
        Ok(PassOutput { tallies, losses, specimens, changes, ..Default::default() })
    }
}
