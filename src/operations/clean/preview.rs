//! Shows what steps would do, by running a job's own stages on a sample, in this process.

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::passes::{Cleaned, Passes};
use super::spec::CleanSpec;
use crate::clean::overlap::INDEX_BYTES_PER_TEXT_BYTE;
use crate::clean::{
    Change, Comparison, DocumentRef, Ledger, Removal, Step, StepTally, memory_cost,
};
use crate::corpus::{Corpus, ShardBuilder, Totals};
use crate::error::Result;
use crate::memory::{MemoryConsumer, MemoryFlag};
use crate::name::Name;
use crate::operations::shared::{Environment, StageRunner};
use crate::stages::{Coordinator, Executor, Monitor, Work, Worker, WorkerResources};
use crate::store::{BlobWriter, Store};

/// Caps the examples of each step's changes, and of each reason for removal.
const MAX_EXAMPLES: u64 = 5;
/// Caps how much of the corpus named in `against` is read.
const MAX_AGAINST_BYTES: u64 = 64 << 20;
/// Covers the tables of the stages, which spill beyond it.
const TABLE_BYTES: u64 = 32 << 20;
const EMBEDDING_MODEL_BYTES: u64 = 256 << 20;

#[derive(Serialize, ToSchema)]
pub struct Preview {
    /// The size of the sample.
    pub documents_in: u64,
    pub documents_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// Duplicates are found only within the sample and the first 64 MiB of `against`, so a whole
    /// run removes more.
    pub steps: Vec<StepTally>,
    /// Up to five examples for each step.
    pub changed: Vec<Change>,
    /// Up to five examples for each step and reason.
    pub removed: Vec<Removal>,
    pub warnings: Vec<String>,
}

struct ThisThread {
    memory: u64,
}

impl Executor for ThisThread {
    fn run(&self, Work { store, folder, .. }: &Work, _: &Monitor) -> Result<()> {
        let resources =
            WorkerResources { threads: 1, memory: self.memory, memory_flag: MemoryFlag::ApiMemory };
        StageRunner::dispatch(&Passes::stages(), &Worker::open(store, folder, resources, &|_| {})?)
    }
}

impl CleanSpec {
    /// Estimates the memory of the model and the benchmarks that the steps load.
    fn model_memory(&self, named: &[Vec<Corpus>]) -> u64 {
        let of_step = |(step, named): (&Step, &Vec<Corpus>)| match step {
            Step::Decontaminate(_) => named[0].totals().text_bytes * INDEX_BYTES_PER_TEXT_BYTE,
            _ if step.embeds() => EMBEDDING_MODEL_BYTES,
            _ => 0,
        };
        self.steps().iter().zip(named).map(of_step).max().unwrap_or(0)
    }

    /// `corpora` holds the corpus `name`, and those that the steps name.
    pub fn preview(
        &self,
        store: &Store,
        environment: Environment,
        consumer: &MemoryConsumer,
        corpora: &HashMap<Name, Corpus>,
        name: &Name,
        documents: usize,
    ) -> Result<Preview> {
        let folder = store.scratch()?;
        let sample = corpora[name].spread(store, documents)?;
        let mut builder = ShardBuilder::default();
        sample.iter().for_each(|document| builder.push(document.borrow()));
        let corpus = Corpus::of(
            builder.close(BlobWriter::create(store, format!("{}/sample", folder.path))?)?,
        );
        let named = self.steps().iter().map(|step| {
            let is_dedup = matches!(
                step.settings().comparison(),
                Some(Comparison::Exact(_) | Comparison::Near(_))
            );
            let max_bytes = if is_dedup { MAX_AGAINST_BYTES } else { u64::MAX };
            step.settings()
                .corpora()
                .into_iter()
                .map(|(_, name)| corpora[name].head(max_bytes))
                .collect()
        });
        let Environment { embedding_model, memory, .. } = environment;
        let named: Vec<Vec<_>> = named.collect();
        let cost = memory_cost(self.steps());
        let own = sample.iter().map(|document| cost.of(&document.text));
        let others = named.iter().flatten().map(|other| cost.at_most(other.largest_shard_bytes()));
        let for_tasks = TABLE_BYTES + own.chain(others).max().unwrap_or(0);
        let bytes = for_tasks + 3 * corpus.largest_shard_bytes() + self.model_memory(&named);
        let _reservation = consumer.reserve_briefly(bytes, "The preview")?;
        let executor = ThisThread { memory: for_tasks };
        let monitor = Monitor::default();
        let mut stages = Coordinator::new(store, &executor, &monitor, folder.path.clone());
        let passes = Passes {
            name,
            corpus: &corpus,
            steps: self.steps(),
            named,
            embedding_model,
            memory,
            examples: MAX_EXAMPLES,
        };
        let Cleaned { mut sum, warnings } = passes.run(&mut stages)?;

        let mut removed = Ledger(sum.ledger).examples(store, &sum.tallies, MAX_EXAMPLES)?;
        // The passes counted positions in the sample, but users know those in the corpus.
        let locate = |position: &mut u64| *position = sample[*position as usize].position;
        let clusters = sum.tallies.iter_mut().flat_map(|tally| &mut tally.clusters);
        let kept =
            clusters.flat_map(|clusters| &mut clusters.largest).map(|cluster| &mut cluster.kept);
        let originals = removed.iter_mut().flat_map(|removal| &mut removal.duplicate_of);
        kept.chain(originals)
            .filter(|kept| kept.corpus == *name)
            .for_each(|DocumentRef { position, .. }| locate(position));
        removed.iter_mut().for_each(|removal| locate(&mut removal.position));
        sum.changes.iter_mut().for_each(|change| locate(&mut change.position));

        let before = corpus.totals();
        let after: Totals = sum.shards.iter().map(|shard| shard.totals).sum();
        Ok(Preview {
            documents_in: before.documents,
            documents_out: after.documents,
            bytes_in: before.text_bytes,
            bytes_out: after.text_bytes,
            steps: sum.tallies,
            changed: sum.changes,
            removed,
            warnings,
        })
    }
}
