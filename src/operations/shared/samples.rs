//! The stages that draw samples of given sizes to train on.

use serde::{Deserialize, Serialize};

use super::large_documents::{COPYING, reserve_for_documents};
use super::mix::WeightedCorpus;
use super::slices::{MixSlice, TARGET_TASKS};
use crate::corpus::NestedSamples;
use crate::error::Result;
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::Store;

/// Draws one sample for each of the rising `sizes`. With no sizes, it draws one of all the text
/// outside the holdout.
pub fn draw_samples(
    stages: &mut Coordinator,
    sources: &[WeightedCorpus],
    sizes: &[u64],
    holdout: f64,
    seed: u64,
) -> Result<NestedSamples> {
    let samples = NestedSamples::whole(sources.len(), holdout, seed);
    if sizes.is_empty() {
        return Ok(samples);
    }
    let slices = MixSlice::divide(sources, TARGET_TASKS);
    let weigh = Weigh { samples, slices, sources: sources.len() };
    let weights = stages.run(&weigh)?.into_iter().flatten().collect();
    let budgets_of =
        |source: &WeightedCorpus| sizes.iter().map(|size| source.budget(*size)).collect();
    let ends = stages.run(&Draw { weights, budgets: sources.iter().map(budgets_of).collect() })?;
    Ok(weigh.samples.ending_at(ends))
}

/// Writes each document's rank in the shuffle, and its size, to its corpus's partition.
#[derive(Serialize, Deserialize)]
pub struct Weigh {
    samples: NestedSamples,
    slices: Vec<MixSlice>,
    sources: usize,
}

impl Stage for Weigh {
    const NAME: &'static str = "weigh";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        MixSlice::text_bytes(&self.slices)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let part @ MixSlice { source, slice, .. } = &self.slices[task.index];
            reserve_for_documents(task, self.slices.iter().map(|each| &each.slice), COPYING)?;
            let mut writer = task.create_partitioned("weights", self.sources)?;
            slice.scan(store, |start, documents| {
                for (document, position) in
                    documents.iter().zip(start..).filter(|(document, _)| part.has(*document))
                {
                    if let Some(rank) = self.samples.rank(position, document.text) {
                        writer.write(*source, &(rank, document.text.len() as u64))?;
                    }
                }
                task.advance(documents.text_bytes());
                Ok(())
            })?;
            writer.finish()
        })
    }
}

/// Finds the rank at which each corpus passes each of its budgets.
#[derive(Serialize, Deserialize)]
pub struct Draw {
    weights: Vec<PartitionedFile>,
    budgets: Vec<Vec<u64>>,
}

impl Stage for Draw {
    const NAME: &'static str = "draw";
    const UNIT: &'static str = "corpora";
    type Output = Vec<u64>;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.budgets.len()]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<u64>> + Sync> {
        Ok(|task: &mut Task| {
            let memory = task.budget.clone();
            let order = <(u64, u64)>::clone;
            let weights = PartitionedFile::sorted(store, &self.weights, task.index, memory, order)?;
            NestedSamples::find_ends(weights, &self.budgets[task.index])
        })
    }
}
