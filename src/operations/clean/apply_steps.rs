//! The stage that is one pass over the documents.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::corpus_steps::{Decisions, Plan, Signing};
use super::model_files::ModelFiles;
use super::signatures::{ShardSignatures, signing_steps};
use super::writer::{CleanedWriter, Written};
use crate::clean::{
    Batch, CleanedSlice, Models, Observations, Pass, Redactor, ShardLoss, Step, is_removed_unread,
    memory_cost,
};
use crate::corpus::Origins;
use crate::error::Result;
use crate::operations::shared::{READING, reserve_by_text, text_bytes};
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

#[derive(Serialize, Deserialize)]
pub struct ApplySteps {
    pub slices: Vec<CleanedSlice>,
    /// It is set in a job with `corpora`.
    pub sources: Option<Origins>,
    pub steps: Vec<Step>,
    pub models: ModelFiles,
    /// Selects the steps that judge documents by themselves in this pass.
    pub range: Range<usize>,
    /// Holds the step just before `range`, and its decisions.
    pub applying: Option<(Plan, Vec<PartitionedFile>)>,
    /// Holds the step just after `range`. Without one, this is the last pass.
    pub collecting: Option<Plan>,
    /// Lists the passes that have ended in `near_dedup`.
    pub signed: Vec<Signed>,
    pub examples: usize,
}

/// Holds the keys that a step has collected, so that the last pass need not compute them again.
#[derive(Serialize, Deserialize)]
pub struct Signed {
    pub step: usize,
    pub first_own: u64,
    /// Holds a file for each slice.
    pub keys: Vec<Blob>,
}

#[derive(Serialize, Deserialize)]
pub struct PassOutput {
    pub observations: Observations,
    pub losses: Vec<ShardLoss>,
    /// Every pass but the last writes records, and outcomes if it runs a step.
    pub outcomes: Option<Blob>,
    pub records: Option<PartitionedFile>,
    pub keys: Option<Blob>,
    /// Only the last pass writes documents and the ledger.
    pub written: Written,
    /// Only the first task gives those that are about the pass's models.
    pub warnings: Vec<String>,
}

impl Stage for ApplySteps {
    const NAME: &'static str = "apply_steps";
    const UNIT: &'static str = "bytes";
    type Output = PassOutput;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|slice| &slice.documents))
    }

    fn uses_gpu(&self) -> bool {
        let mut steps = self.range.clone().chain(self.collecting.as_ref().map(Plan::index));
        steps.any(|index| self.models.uses_gpu(&self.steps, index))
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<PassOutput> + Sync> {
        let (models, warnings) = self.models.load(store, &self.steps, &self.range)?;
        let collecting = match &self.collecting {
            Some(plan) => Some((plan, plan.phases().collect(plan, store)?)),
            None => None,
        };
        // The first pass reserves for all steps, so that a job is refused before it has done much.
        // The last one signs again what a later step has changed.
        let signing = signing_steps(&self.steps);
        let resigned = self.signed.first().filter(|signed| signed.step + 1 < self.steps.len());
        let cost = memory_cost(&self.steps[resigned.map_or(self.range.start, |it| it.step)..]);
        let cost_of = move |text: &str| match is_removed_unread(&self.steps, text) {
            true => READING,
            false => cost,
        };
        Ok(move |task: &mut Task| {
            let slices = self.slices.iter().map(|slice| &slice.documents);
            reserve_by_text(task, slices, cost, cost_of)?;
            let mut warnings = if task.index == 0 { warnings.clone() } else { Vec::new() };
            let Some((plan, collect)) = &collecting else {
                let signatures = signing.iter().map(|step| {
                    let signed = self.signed.iter().find(|signed| signed.step == step.0);
                    let collected = signed.map(|it| (&it.keys[task.index], it.first_own));
                    ShardSignatures::new(store, *step, collected)
                });
                let mut writer = CleanedWriter::new(signatures.collect::<Result<_>>()?);
                let output = self.pass(&models, task, |task, pass, batch| {
                    writer.write(task, batch, &pass.recorder)
                })?;
                return Ok(PassOutput { written: writer.finish(task)?, warnings, ..output });
            };
            let mut records = plan.record_writer(task)?;
            let mut outcomes =
                (plan.index() > 0).then(|| task.create_frames("outcomes")).transpose()?;
            // A hash is computed again more quickly than it is read.
            let keeps_keys = signing.iter().any(|(index, signing)| {
                *index == plan.index() && matches!(signing, Signing::Near(_))
            });
            let mut keys = keeps_keys.then(|| task.create_frames("keys")).transpose()?;
            let mut write_keys = |taken| keys.as_mut().map_or(Ok(()), |file| file.write(&taken));
            let mut collector = collect();
            let output = self.pass(&models, task, |_, pass, batch| {
                pass.collect(plan.index(), batch, |pages| {
                    collector.collect(pages, plan.first_own, &mut records)
                })?;
                write_keys(collector.take_keys())?;
                outcomes.as_mut().map_or(Ok(()), |file| file.write(&batch.outcomes))
            })?;
            warnings.extend(collector.finish(&mut records)?);
            write_keys(collector.take_keys())?;
            let keys = keys.map(|file| file.finish()).transpose()?;
            let outcomes = outcomes.map(|file| file.finish()).transpose()?;
            Ok(PassOutput { outcomes, records: records.finish()?, keys, warnings, ..output })
        })
    }
}

impl ApplySteps {
    /// Calls `emit` with each batch of the task's slice, once the pass's steps have run on it.
    fn pass(
        &self,
        models: &Models,
        task: &mut Task,
        mut emit: impl FnMut(&mut Task, &mut Pass, &Batch) -> Result<()>,
    ) -> Result<PassOutput> {
        let store = task.store;
        let documents = self.slices.last().map_or(0, |slice| slice.documents.end());
        let mut pass = Pass::new(&self.steps, self.range.clone(), models, documents);
        pass.recorder.examples_wanted = self.examples;
        pass.recorder.sources = self.sources.as_ref();
        if let Some((plan, files)) = &self.applying {
            let budget = task.budget.divided_by(2).for_long_sort();
            let redactor = Redactor::new(&self.steps);
            let decisions = Decisions { store, files, slice: task.index, budget, redactor };
            pass.begin_with(plan.index(), plan.phases().apply(plan, decisions)?);
        }
        let mut counted = vec![0; self.steps.len()];
        let mut losses = BTreeMap::<(u64, usize), u64>::new();
        self.slices[task.index].scan(store, |shard_start, mut batch| {
            pass.run(&mut batch)?;
            for (step, tally) in pass.recorder.observations.tallies.iter().enumerate() {
                if tally.removed > counted[step] {
                    *losses.entry((shard_start, step)).or_default() +=
                        tally.removed - counted[step];
                    counted[step] = tally.removed;
                }
            }
            emit(task, &mut pass, &batch)?;
            task.advance(batch.text_bytes());
            Ok(())
        })?;
        let loss = |((start, step), removed)| ShardLoss { start, step, removed };
        Ok(PassOutput {
            observations: pass.recorder.observations,
            losses: losses.into_iter().map(loss).collect(),
            outcomes: None,
            records: None,
            keys: None,
            written: Written::default(),
            warnings: Vec::new(),
        })
    }
}
