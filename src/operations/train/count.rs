//! The stage that counts pre-tokens. One pass serves every sample.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use super::base::BaseFile;
use crate::corpus::NestedSamples;
use crate::error::Result;
use crate::memory::TextCost;
use crate::operations::shared::{MixSlice, WeightedCorpus, reserve_for_documents};
use crate::stages::{Coordinator, Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::{Counter, Trainer};

/// Counting has fewer tasks than other stages, since each task's table is sorted and merged.
const COUNTING_TASKS: u64 = 16;
/// Covers a normalized copy of the text, and the spans of its pre-tokens.
const SPLITTING: TextCost = TextCost::new(4, 8);

/// The counts of some text.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counted {
    pub runs: Vec<Blob>,
    pub documents: u64,
    /// Counts the bytes from each corpus of the mix.
    pub bytes: Vec<u64>,
    pub cut_pre_tokens: u64,
}

impl Counted {
    pub fn total_bytes(&self) -> u64 {
        self.bytes.iter().sum()
    }

    fn write(&mut self, task: &mut Task, counter: Counter) -> Result<()> {
        self.cut_pre_tokens += counter.cut;
        let mut run = task.create("counts")?;
        counter.write_run(&mut run)?;
        self.runs.push(run.finish()?);
        Ok(())
    }
}

impl AddAssign<&Self> for Counted {
    fn add_assign(&mut self, other: &Self) {
        self.runs.extend_from_slice(&other.runs);
        self.documents += other.documents;
        self.bytes.resize(other.bytes.len(), 0);
        self.bytes.iter_mut().zip(&other.bytes).for_each(|(sum, bytes)| *sum += bytes);
        self.cut_pre_tokens += other.cut_pre_tokens;
    }
}

/// Returns the counts of each sample.
pub fn count(
    stages: &mut Coordinator,
    trainer: &Trainer,
    base: Option<BaseFile>,
    sources: &[WeightedCorpus],
    samples: &NestedSamples,
) -> Result<Vec<Counted>> {
    let tasks = stages.run(&Count {
        trainer: trainer.clone(),
        base,
        slices: MixSlice::divide(sources, COUNTING_TASKS),
        sources: sources.len(),
        samples: samples.clone(),
    })?;
    let mut sum = Counted::default();
    let grown = |sample: usize| {
        tasks.iter().for_each(|added| sum += &added[sample]);
        sum.clone()
    };
    Ok((0..samples.count()).map(grown).collect())
}

#[derive(Serialize, Deserialize)]
pub struct Count {
    trainer: Trainer,
    /// Holds the path of the tokenizer that splits the text in the trainer's place.
    base: Option<BaseFile>,
    slices: Vec<MixSlice>,
    sources: usize,
    samples: NestedSamples,
}

impl Stage for Count {
    const NAME: &'static str = "count";
    const UNIT: &'static str = "bytes";
    /// Holds what each sample adds to the one before.
    type Output = Vec<Counted>;

    fn sizes(&self) -> Vec<u64> {
        MixSlice::text_bytes(&self.slices)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<Counted>> + Sync> {
        let base = self.base.as_ref().map(|file| file.open(store)).transpose()?;
        Ok(move |task: &mut Task| {
            let part @ MixSlice { source, slice, .. } = &self.slices[task.index];
            reserve_for_documents(task, self.slices.iter().map(|each| &each.slice), SPLITTING)?;
            let mut split = match &base {
                Some(base) => base.pre_tokens(),
                None => self.trainer.pre_tokens()?,
            };
            let mut added = vec![
                Counted { bytes: vec![0; self.sources], ..Counted::default() };
                self.samples.count()
            ];
            let mut counters: Vec<_> = added.iter().map(|_| Counter::default()).collect();
            // Growing a table, or sorting it, takes as much memory again.
            let max_memory = (task.budget.bytes / 2 / counters.len()).max(1 << 18);
            slice.scan(store, |start, shard| {
                for (document, position) in
                    shard.iter().zip(start..).filter(|(document, _)| part.has(*document))
                {
                    let Some(sample) = self.samples.first_with(*source, position, document.text)
                    else {
                        continue;
                    };
                    let added = &mut added[sample];
                    let counter = &mut counters[sample];
                    split(document.text, &mut |text, spans| {
                        counter.add(text, spans);
                        if counter.memory() > max_memory {
                            added.write(task, std::mem::take(counter))
                        } else {
                            Ok(())
                        }
                    })?;
                    added.documents += 1;
                    added.bytes[*source] += document.text.len() as u64;
                }
                task.advance(shard.text_bytes());
                Ok(())
            })?;
            for (added, counter) in
                added.iter_mut().zip(counters).filter(|(_, counter)| counter.memory() > 0)
            {
                added.write(task, counter)?;
            }
            Ok(added)
        })
    }
}
