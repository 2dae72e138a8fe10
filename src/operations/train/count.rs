//! Counting pre-tokens: one pass serves every sample.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::corpus::Corpus;
use crate::error::Result;
use crate::operations::samples::{Samples, Source, share_bytes};
use crate::stages::{Coordinator, Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::{Base, Counter, Trainer};

/// Fewer than other stages have, since every task's table must be sorted, written and merged.
const COUNTING_TASKS: u64 = 16;

/// The counts of some text.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counted {
    pub runs: Vec<Blob>,
    pub documents: u64,
    /// From each source.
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

/// The counts of each sample.
pub fn count(
    stages: &mut Coordinator,
    trainer: &Trainer,
    base: Option<String>,
    sources: &[Source],
    samples: &Samples,
) -> Result<Vec<Counted>> {
    let (trainer, shares) = (trainer.clone(), Source::divide(sources, COUNTING_TASKS));
    let tasks = stages.run(&Count {
        trainer,
        base,
        shares,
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
    /// The path of the tokenizer that cuts the text in the trainer's place.
    base: Option<String>,
    shares: Vec<(usize, Corpus)>,
    sources: usize,
    samples: Samples,
}

impl Stage for Count {
    const NAME: &'static str = "count";
    const UNIT: &'static str = "bytes";
    /// What each sample adds to the one before.
    type Output = Vec<Counted>;

    fn sizes(&self) -> Vec<u64> {
        share_bytes(&self.shares)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<Counted>> + Sync> {
        let base = self.base.as_ref().map(|file| Base::open(store.read(file)?)).transpose()?;
        Ok(move |task: &mut Task| {
            let ((source, share), mut split) = (
                &self.shares[task.index],
                base.as_ref()
                    .map_or_else(|| self.trainer.pre_tokens(), |base| Ok(base.pre_tokens()))?,
            );
            let mut added = vec![
                Counted { bytes: vec![0; self.sources], ..Counted::default() };
                self.samples.count()
            ];
            let mut counters: Vec<_> = added.iter().map(|_| Counter::default()).collect();
            // Growing a table, or sorting it, takes as much again.
            let most = task.budget.bytes / 2 / counters.len();
            share.scan(store, |start, shard| {
                for (document, position) in shard.iter().zip(start..) {
                    let Some(sample) = self.samples.first_with(*source, position, document.text)
                    else {
                        continue;
                    };
                    let (added, counter) = (&mut added[sample], &mut counters[sample]);
                    split(document.text, &mut |text, spans| {
                        counter.add(text, spans);
                        if counter.memory() > most.max(1 << 18) {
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
