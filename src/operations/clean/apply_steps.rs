//! The stage that is one pass over the documents.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::audit::ShardLoss;
use super::compare::{Comparing, Source};
use super::gibberish::ModelFiles;
use super::writer::CleanedWriter;
use crate::clean::gibberish::Specimens;
use crate::clean::{Change, Duplicate, LedgerFile, Models, Outcome, Pass, Step, StepTally};
use crate::corpus::{Documents, Shard};
use crate::error::Result;
use crate::shuffle::PartitionedFile;
use crate::stages::{Stage, Task};
use crate::store::{Blob, Store};

#[derive(Serialize, Deserialize)]
pub struct ApplySteps {
    pub sources: Vec<Source>,
    pub steps: Vec<Step>,
    pub models: ModelFiles,
    pub range: Range<usize>,
    /// What the step just before `range` found, with a part for each source.
    pub duplicates: Vec<PartitionedFile>,
    /// The step just after `range`. Without one this is the last pass.
    pub comparing: Option<Comparing>,
    pub examples: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct PassOutput {
    pub tallies: Vec<StepTally>,
    pub losses: Vec<ShardLoss>,
    pub specimens: Specimens,
    pub changes: Vec<Change>,
    /// From every pass but the last.
    pub fates: Option<Blob>,
    pub keys: Option<PartitionedFile>,
    /// From the last pass: what was kept and what was removed.
    pub shards: Vec<Shard>,
    pub ledger: Vec<LedgerFile>,
}

impl PassOutput {
    /// Takes in all but the fates and keys of a later task.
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
        self.sources.iter().map(|source| source.share.totals().text_bytes).collect()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<PassOutput> + Sync> {
        let models = self.models.load(store)?;
        let benchmark = self.comparing.as_ref().map_or(Ok(None), |next| next.benchmark(store))?;
        Ok(move |task: &mut Task| {
            let Some(comparing) = &self.comparing else {
                let mut writer = CleanedWriter::default();
                let output = self.pass(&models, task, |task, _, documents, fates| {
                    let mut judged = documents.iter().zip(&fates);
                    judged.try_for_each(|(document, fate)| writer.write(task, document, fate))
                })?;
                let (shards, ledger) = writer.finish(task)?;
                return Ok(PassOutput { shards, ledger, ..output });
            };
            let first = comparing.first_number(&self.sources[task.index]);
            let (mut keyer, mut file) =
                (comparing.keyer(task, benchmark.as_ref())?, task.create_frames("fates")?);
            let output = self.pass(&models, task, |_, start, documents, fates| {
                for ((document, fate), number) in documents.iter().zip(&fates).zip(first + start..)
                {
                    fate.of(document).map_or(Ok(()), |kept| keyer.key(number, kept))?;
                }
                file.write(&fates)
            })?;
            Ok(PassOutput { fates: Some(file.finish()?), keys: keyer.finish()?, ..output })
        })
    }
}

impl ApplySteps {
    /// Calls `emit` with each shard's first position, documents and new fates.
    fn pass(
        &self,
        models: &Models,
        task: &mut Task,
        mut emit: impl FnMut(&mut Task, u64, Documents, Vec<Outcome>) -> Result<()>,
    ) -> Result<PassOutput> {
        let (store, order) = (task.store, |duplicate: &Duplicate| duplicate.position);
        let mut duplicates = PartitionedFile::sorted(
            store,
            &self.duplicates,
            task.index,
            task.budget.divided_by(2),
            order,
        )?
        .peekable();
        let (mut pass, mut losses) =
            (Pass::new(&self.steps, self.range.clone(), models), Vec::new());
        pass.examples_wanted = self.examples;
        self.sources[task.index].scan(store, |start, documents, mut fates| {
            let removed_before: Vec<_> = pass.tallies.iter().map(|tally| tally.removed).collect();
            for ((document, fate), position) in documents.iter().zip(&mut fates).zip(start..) {
                match duplicates
                    .next_if(|next| next.as_ref().map_or(true, |next| next.position == position))
                {
                    Some(duplicate) => pass.remove_duplicate(duplicate?, document, fate),
                    None => pass.run(position, document, fate)?,
                }
            }
            let removed = pass
                .tallies
                .iter()
                .zip(removed_before)
                .map(|(tally, before)| tally.removed - before);
            let lost = removed.enumerate().filter(|(_, removed)| *removed > 0);
            losses.extend(lost.map(|(step, removed)| ShardLoss { start, step, removed }));
            emit(task, start, documents, fates)?;
            task.advance(documents.text_bytes());
            Ok(())
        })?;
        let Pass { tallies, specimens, changes, .. } = pass;
        Ok(PassOutput { tallies, losses, specimens, changes, ..Default::default() })
    }
}
