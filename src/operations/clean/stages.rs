//! The stages of `clean`: passes over the documents, with a comparison of their keys between each two.

use std::io::Write;
use std::ops::Range;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::audit::ShardLoss;
use super::gibberish::ModelFiles;
use crate::clean::gibberish::Specimens;
use crate::clean::{Duplicate, Fate, Keyed, LedgerFile, Models, Pipeline, Step, StepTally};
use crate::corpus::{Corpus, Documents, SHARD_BYTES, Shard, ShardBuilder};
use crate::error::Result;
use crate::name::Name;
use crate::operations::context::text_bytes;
use crate::stages::{Stage, Task};
use crate::store::{Blob, BlobWriter, FrameReader, Store};

/// One pass.
#[derive(Serialize, Deserialize)]
pub struct ApplySteps {
    pub corpus: Name,
    pub shares: Vec<Corpus>,
    pub steps: Vec<Step>,
    pub models: ModelFiles,
    pub range: Range<usize>,
    /// For each share, its fates after the pass before, and the duplicates that were then found in it.
    pub earlier: Option<Vec<(Blob, Option<Blob>)>>,
    pub last: bool,
}

#[derive(Default, Serialize, Deserialize)]
pub struct PassOutput {
    pub tallies: Vec<StepTally>,
    pub losses: Vec<ShardLoss>,
    pub specimens: Specimens,
    /// From every pass but the last: the fates and the keys, a frame of each for each shard.
    pub handover: Option<(Blob, Blob)>,
    /// From the last pass: what was kept and what was removed.
    pub shards: Vec<Shard>,
    pub ledger: Option<LedgerFile>,
}

impl Stage for ApplySteps {
    const NAME: &'static str = "apply_steps";
    const UNIT: &'static str = "bytes";
    type Output = PassOutput;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<PassOutput> + Sync> {
        let models = self.models.load(store)?;
        Ok(move |task: &mut Task| {
            let pipeline = Pipeline::new(&self.corpus, &self.steps, &models)?;
            if self.last {
                let mut writer = CleanedWriter::default();
                let output = self.pass(&pipeline, task, |task, documents, fates, _| {
                    writer.write(task, documents, fates)
                })?;
                return writer.finish(task, output);
            }
            let (mut fates_out, mut keys_out) =
                (task.create_frames("fates")?, task.create_frames("keys")?);
            let output = self.pass(&pipeline, task, |_, _, fates, keys| {
                fates_out.write(&fates)?;
                keys_out.write(&keys)
            })?;
            Ok(PassOutput { handover: Some((fates_out.finish()?, keys_out.finish()?)), ..output })
        })
    }
}

impl ApplySteps {
    fn pass(
        &self,
        pipeline: &Pipeline,
        task: &mut Task,
        mut emit: impl FnMut(&mut Task, Documents, Vec<Fate>, Vec<Keyed>) -> Result<()>,
    ) -> Result<PassOutput> {
        let store = task.store;
        let earlier = self.earlier.as_ref().map(|earlier| &earlier[task.index]);
        let mut earlier_fates =
            earlier.map(|(fates, _)| FrameReader::<Vec<Fate>>::open(store, fates)).transpose()?;
        let duplicates = match earlier {
            Some((_, Some(duplicates))) => FrameReader::open(store, duplicates)?.read()?,
            _ => Vec::new(),
        };
        let (mut pass, mut losses) = (pipeline.pass(self.range.clone(), duplicates), Vec::new());
        self.shares[task.index].scan(store, |start, documents| {
            let fresh = || Ok(vec![Fate::default(); documents.iter().len()]);
            let (mut fates, mut keys) =
                (earlier_fates.as_mut().map_or_else(fresh, FrameReader::read)?, Vec::new());
            let removed_before: Vec<_> = pass.tallies.iter().map(|tally| tally.removed).collect();
            for ((document, fate), position) in documents.iter().zip(&mut fates).zip(start..) {
                keys.extend(pass.run(position, document, fate)?);
                task.advance(document.text.len() as u64);
            }
            let removed = pass
                .tallies
                .iter()
                .zip(removed_before)
                .map(|(tally, before)| tally.removed - before);
            losses.extend(
                removed
                    .enumerate()
                    .filter(|(_, removed)| *removed > 0)
                    .map(|(step, removed)| ShardLoss { start, step, removed }),
            );
            emit(task, documents, fates, keys)
        })?;
        Ok(PassOutput {
            tallies: pass.tallies,
            losses,
            specimens: pass.specimens,
            ..Default::default()
        })
    }
}

/// Writes kept documents to new shards, and removed ones to the ledger.
#[derive(Default)]
struct CleanedWriter {
    builder: ShardBuilder,
    shards: Vec<Shard>,
    /// The file, and the last position in it.
    ledger: Option<(BlobWriter, u64)>,
}

impl CleanedWriter {
    fn write(&mut self, task: &mut Task, documents: Documents, fates: Vec<Fate>) -> Result<()> {
        for (document, fate) in documents.iter().zip(&fates) {
            if let Some(kept) = fate.of(document) {
                self.builder.push(kept);
            }
            if let Some(removal) = &fate.removal {
                let mut file = self
                    .ledger
                    .take()
                    .map_or_else(|| task.create("jsonl"), |(file, _)| Ok(file))?;
                writeln!(file, "{}", serde_json::to_string(removal)?)?;
                self.ledger = Some((file, removal.position));
            }
            if self.builder.bytes() >= SHARD_BYTES {
                self.close_shard(task)?;
            }
        }
        Ok(())
    }

    fn close_shard(&mut self, task: &mut Task) -> Result<()> {
        let mut file = task.create("shard")?;
        self.builder.write(&mut file)?;
        self.shards.push(Shard { blob: file.finish()?, totals: self.builder.totals() });
        self.builder.clear();
        Ok(())
    }

    fn finish(mut self, task: &mut Task, output: PassOutput) -> Result<PassOutput> {
        if self.builder.totals().documents > 0 {
            self.close_shard(task)?;
        }
        let ledger = self.ledger.map(|(file, last_position)| {
            file.finish().map(|blob| LedgerFile { blob, last_position })
        });
        Ok(PassOutput { shards: self.shards, ledger: ledger.transpose()?, ..output })
    }
}

/// Finds the duplicates among all keys, and deals them out to the shares that hold them.
#[derive(Serialize, Deserialize)]
pub struct Compare {
    corpus: Name,
    step: Step,
    keys: Vec<Blob>,
    /// The position at which each share ends.
    ends: Vec<u64>,
}

impl Compare {
    /// The comparison that ends `pass`.
    pub fn after(pass: &ApplySteps, keys: Vec<Blob>) -> Self {
        let step = pass.steps[pass.range.end - 1].clone();
        Self {
            corpus: pass.corpus.clone(),
            step,
            keys,
            ends: pass.shares.iter().map(Corpus::end).collect(),
        }
    }
}

impl Stage for Compare {
    const NAME: &'static str = "compare";
    const UNIT: &'static str = "documents";
    type Output = Vec<Option<Blob>>;

    fn sizes(&self) -> Vec<u64> {
        vec![self.ends.last().copied().unwrap_or(0)]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let models = Models::default();
            let pipeline = Pipeline::new(&self.corpus, std::slice::from_ref(&self.step), &models)?;
            let duplicates = pipeline.duplicates(0, &|visit| {
                self.keys.iter().try_for_each(|blob| {
                    FrameReader::<Vec<Keyed>>::open(store, blob)?.try_for_each(|keys| {
                        keys.map(|keys| keys.into_iter().for_each(&mut *visit))
                    })
                })
            })?;
            let mut duplicates = duplicates.into_iter().peekable();
            let deal = |end: &u64| {
                let share: Vec<Duplicate> =
                    duplicates.peeking_take_while(|duplicate| duplicate.position < *end).collect();
                (!share.is_empty()).then(|| task.write_frame("duplicates", &share)).transpose()
            };
            self.ends.iter().map(deal).collect()
        })
    }
}
