//! The stage that counts pre-tokens. One pass serves every sample.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::base::BaseFile;
use crate::corpus::{NestedSamples, SHARD_BYTES, Sample, Shard, ShardBuilder};
use crate::error::{Code, Result};
use crate::measure::group_of;
use crate::memory::TextCost;
use crate::operations::shared::{MixSlice, WeightedCorpus, reserve_for_documents};
use crate::stages::{Coordinator, Stage, Task};
use crate::store::{Blob, Store};
use crate::tokenizer::{Counter, Trainer};

/// Counting has fewer tasks than other stages, since each task's table is sorted and merged.
const COUNTING_TASKS: u64 = 8;
/// Covers a normalized copy of the text, and the spans of its pre-tokens.
const SPLITTING: TextCost = TextCost::new(4, 8);

/// Each group has tables of its own in training.
const MAX_GROUPS: usize = 256;

/// The counts of some text.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Counted {
    /// Without `group_by`, all text is in one group.
    pub groups: BTreeMap<String, Group>,
    /// Counts the bytes from each corpus of the mix.
    pub bytes: Vec<u64>,
    pub cut_pre_tokens: u64,
    /// Holds a copy of a small holdout, in shards that each come with their corpus's index.
    pub held_out: Vec<(usize, Shard)>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Group {
    pub runs: Vec<Blob>,
    pub documents: u64,
}

impl Counted {
    pub fn total_bytes(&self) -> u64 {
        self.bytes.iter().sum()
    }

    pub fn documents(&self) -> u64 {
        self.groups.values().map(|group| group.documents).sum()
    }

    pub fn all_runs(&self) -> Vec<Blob> {
        self.groups.values().flat_map(|group| group.runs.clone()).collect()
    }

    fn group(&mut self, name: &str) -> Result<&mut Group> {
        if self.groups.len() == MAX_GROUPS && !self.groups.contains_key(name) {
            let detail = format!("The field `parity.group_by` has over {MAX_GROUPS} values.");
            return Err(Code::InvalidRequest.error(detail));
        }
        Ok(self.groups.entry(name.into()).or_default())
    }

    fn write(&mut self, group: &str, task: &mut Task, counter: Counter) -> Result<()> {
        self.cut_pre_tokens += counter.cut;
        let mut run = task.create("counts")?;
        counter.write_run(&mut run)?;
        self.group(group)?.runs.push(run.finish()?);
        Ok(())
    }

    fn add(&mut self, other: &Self) -> Result<()> {
        for (name, more) in &other.groups {
            let group = self.group(name)?;
            group.runs.extend_from_slice(&more.runs);
            group.documents += more.documents;
        }
        self.bytes.resize(other.bytes.len(), 0);
        self.bytes.iter_mut().zip(&other.bytes).for_each(|(sum, bytes)| *sum += bytes);
        self.cut_pre_tokens += other.cut_pre_tokens;
        self.held_out.extend_from_slice(&other.held_out);
        Ok(())
    }
}

/// Says how text is split and counted.
#[derive(Clone, Serialize, Deserialize)]
pub struct Counting {
    pub trainer: Trainer,
    /// Holds the path of the tokenizer that splits the text in the trainer's place.
    pub base: Option<BaseFile>,
    /// Each value of this field is counted by itself.
    pub group_by: Option<String>,
    /// The documents of this holdout are copied, so that measuring them needs no further scan.
    pub copied: Option<Sample>,
}

impl Counting {
    /// Returns the counts of each sample.
    pub fn run(
        &self,
        stages: &mut Coordinator,
        sources: &[WeightedCorpus],
        samples: &NestedSamples,
    ) -> Result<Vec<Counted>> {
        let tasks = stages.run(&Count {
            counting: self.clone(),
            slices: MixSlice::divide(sources, COUNTING_TASKS),
            sources: sources.len(),
            samples: samples.clone(),
        })?;
        let mut sum = Counted::default();
        let grown = |sample: usize| {
            tasks.iter().try_for_each(|added| sum.add(&added[sample]))?;
            Ok(sum.clone())
        };
        (0..samples.count()).map(grown).collect()
    }
}

#[derive(Serialize, Deserialize)]
pub struct Count {
    counting: Counting,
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
        let Counting { trainer, base, group_by, copied } = &self.counting;
        let base = base.as_ref().map(|file| file.open(store)).transpose()?;
        Ok(move |task: &mut Task| {
            let part @ MixSlice { source, slice, .. } = &self.slices[task.index];
            reserve_for_documents(task, self.slices.iter().map(|each| &each.slice), SPLITTING)?;
            let mut split = match &base {
                Some(base) => base.pre_tokens(),
                None => trainer.pre_tokens()?,
            };
            let mut added = vec![
                Counted { bytes: vec![0; self.sources], ..Counted::default() };
                self.samples.count()
            ];
            let mut counters = BTreeMap::<(usize, String), Counter>::new();
            let mut held_out = ShardBuilder::default();
            slice.scan(store, |start, shard| {
                for (document, position) in
                    shard.iter().zip(start..).filter(|(document, _)| part.has(*document))
                {
                    let Some(sample) = self.samples.first_with(*source, position, document.text)
                    else {
                        if copied.is_some_and(|holdout| holdout.contains(document.text)) {
                            held_out.push(document);
                        }
                        continue;
                    };
                    let added = &mut added[sample];
                    let group = group_by.as_ref().map(|field| group_of(document, field));
                    let group = group.transpose()?.unwrap_or_default();
                    // Growing a table, or sorting it, takes as much memory again.
                    let max_memory = (task.budget.bytes / 2 / counters.len().max(1)).max(1 << 18);
                    let counter = counters.entry((sample, group.clone())).or_default();
                    split(document.text, &mut |text, spans| {
                        counter.add(text, spans);
                        if counter.memory() > max_memory {
                            added.write(&group, task, std::mem::take(counter))
                        } else {
                            Ok(())
                        }
                    })?;
                    added.group(&group)?.documents += 1;
                    added.bytes[*source] += document.text.len() as u64;
                }
                if held_out.bytes() >= SHARD_BYTES {
                    added[0].held_out.push((*source, held_out.close(task.create("shard")?)?));
                }
                task.advance(shard.text_bytes());
                Ok(())
            })?;
            if held_out.bytes() > 0 {
                added[0].held_out.push((*source, held_out.close(task.create("shard")?)?));
            }
            for ((sample, group), counter) in counters {
                if counter.memory() > 0 {
                    added[sample].write(&group, task, counter)?;
                }
            }
            Ok(added)
        })
    }
}
