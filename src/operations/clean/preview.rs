//! Shows what steps would do, by running a job's own stages on a sample, in this process.

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::model_files::ModelFiles;
use super::passes::{Cleaned, MAX_EXAMPLES, Passes};
use super::spec::CleanSpec;
use crate::clean::addresses::AddressList;
use crate::clean::overlap::INDEX_BYTES_PER_TEXT_BYTE;
use crate::clean::{
    Change, DocumentRef, Ledger, Observations, Redactor, Removal, Step, StepTally, memory_cost,
};
use crate::corpus::{Concatenation, Corpus, Document, Origins, ShardBuffer, ShardBuilder, Totals};
use crate::error::Result;
use crate::memory::{MemoryConsumer, MemoryFlag, TextCost};
use crate::models::Device;
use crate::name::Name;
use crate::operations::shared::{Environment, NamedModels, StageRunner};
use crate::stages::{Coordinator, Executor, Monitor, Work, Worker, WorkerResources};
use crate::store::{BlobWriter, Store};

/// Caps how much of each corpus named in `against` is read.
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
    /// Up to five examples for each step that sets, drops or flags a field. `before` and `after`
    /// are the metadata.
    pub annotated: Vec<Change>,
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
    /// Estimates the memory of the model, the benchmarks and the lists that the steps load.
    fn model_memory(&self, named: &[Vec<(Name, Corpus)>]) -> u64 {
        let of_step = |(step, named): (&Step, &Vec<(Name, Corpus)>)| match step {
            Step::Decontaminate(_) => {
                let bytes = named.iter().map(|(_, benchmark)| benchmark.totals().text_bytes);
                bytes.sum::<u64>() * INDEX_BYTES_PER_TEXT_BYTE
            }
            Step::UrlFilter(_) => {
                named.iter().map(|(_, list)| AddressList::memory_bytes(list)).sum()
            }
            _ if step.needs_embedding_model() => EMBEDDING_MODEL_BYTES,
            _ => 0,
        };
        self.steps().iter().zip(named).map(of_step).max().unwrap_or(0)
    }

    /// `corpora` and `models` hold those that the steps name.
    pub fn preview(
        &self,
        store: &Store,
        environment: Environment,
        consumer: &MemoryConsumer,
        (corpora, models): (&HashMap<Name, Corpus>, &NamedModels),
        input: &Concatenation,
        documents: usize,
    ) -> Result<Preview> {
        let folder = store.scratch()?;
        let sample = input.corpus.spread(store, documents)?;
        let store_documents = |documents: &mut dyn Iterator<Item = Document>, name: &str| {
            let mut builder = ShardBuilder::default();
            documents.for_each(|document| builder.push(document));
            let file = BlobWriter::create(store, format!("{}/{name}", folder.path))?;
            Result::<_>::Ok(Corpus::of(builder.close(file)?))
        };
        let corpus = store_documents(&mut sample.iter().map(|it| it.borrow()), "sample")?;

        let mut named = vec![Vec::new(); self.steps().len()];
        for (index, step) in self.steps().iter().enumerate() {
            for (number, (_, name)) in step.settings().corpora().into_iter().enumerate() {
                let part = match (step, corpora[name].shards().next()) {
                    // Embedding is slow, so this takes no more documents than the sample may have.
                    (Step::SemanticDedup(_), Some((_, shard))) => {
                        let mut buffer = ShardBuffer::default();
                        let all = shard.read(store, &mut buffer)?;
                        store_documents(
                            &mut all.iter().take(documents),
                            &format!("{index}-{number}"),
                        )?
                    }
                    _ if step.name().ends_with("_dedup") => corpora[name].head(MAX_AGAINST_BYTES),
                    _ => corpora[name].clone(),
                };
                named[index].push((name.clone(), part));
            }
        }
        // This process is the server, which may have no GPU.
        let models =
            ModelFiles { device: Device::Cpu, ..self.model_files(store, &environment, models)? };
        let memory = environment.memory;
        let cost = memory_cost(self.steps());
        let own = sample.iter().map(|document| cost.of(&document.text));
        // No other corpus is parsed as HTML.
        let plain_cost = TextCost { per_tag: 0, ..cost };
        let others = named.iter().flatten();
        let others = others.map(|(_, other)| plain_cost.at_most(other.largest_shard_bytes()));
        let for_tasks = TABLE_BYTES + own.chain(others).max().unwrap_or(0);
        let bytes = for_tasks
            + 3 * corpus.largest_shard_bytes()
            + self.model_memory(&named)
            + models.memory_bytes(store);
        let _reservation = consumer.reserve_briefly(bytes, "The preview")?;
        let executor = ThisThread { memory: for_tasks };
        let monitor = Monitor::default();
        let mut stages = Coordinator::new(store, &executor, &monitor, folder.path.clone());
        let in_sample = |(name, start): &(Name, u64)| {
            (name.clone(), sample.partition_point(|document| document.position < *start) as u64)
        };
        let origins = Origins(input.origins.0.iter().map(in_sample).collect());
        let sampled = Concatenation { corpus, origins, is_labelled: input.is_labelled };
        let passes = Passes {
            input: &sampled,
            steps: self.steps(),
            named,
            models,
            memory,
            is_preview: true,
        };
        let Cleaned { observations, written, warnings, .. } = passes.run(&mut stages)?;
        let Observations { mut tallies, mut changes, mut annotations, .. } = observations;

        let ledger = Ledger::<Removal>::of(written.removed);
        let mut removed = ledger.examples(store, &tallies, MAX_EXAMPLES as u64)?;
        // The passes counted positions in the sample, but users know those in the input.
        let in_input = |position: u64| sample[position as usize].position;
        let clusters = tallies.iter_mut().flat_map(|tally| &mut tally.clusters);
        let kept =
            clusters.flat_map(|clusters| &mut clusters.largest).map(|cluster| &mut cluster.kept);
        let originals = removed.iter_mut().flat_map(|removal| &mut removal.duplicate_of);
        for DocumentRef { corpus, position, .. } in kept.chain(originals) {
            if let Some(start) = sampled.origins.start_of(corpus) {
                *position = input.origins.locate(in_input(start + *position)).1;
            }
        }
        removed.iter_mut().for_each(|removal| removal.position = in_input(removal.position));
        for change in changes.iter_mut().chain(&mut annotations) {
            change.position = in_input(change.position);
        }

        let before = sampled.corpus.totals();
        let after: Totals = written.shards.iter().map(|shard| shard.totals).sum();
        let redactor = Redactor::new(self.steps());
        Ok(Preview {
            documents_in: before.documents,
            documents_out: after.documents,
            bytes_in: before.text_bytes,
            bytes_out: after.text_bytes,
            steps: tallies,
            changed: changes,
            annotated: annotations,
            removed,
            warnings: warnings.iter().map(|warning| redactor.redact(warning).into()).collect(),
        })
    }
}
