//! Shows what steps would do, by running a job's own stages on a sample, in this process.

use std::collections::HashMap;

use serde::Serialize;
use utoipa::ToSchema;

use super::CleanSpec;
use super::passes::{Cleaned, Passes};
use crate::clean::{Change, Comparison, DocumentRef, Ledger, Removal, StepTally};
use crate::corpus::{Corpus, ShardBuilder, Totals};
use crate::error::Result;
use crate::name::Name;
use crate::operations::{Environment, run_stage};
use crate::stages::{Allowance, Coordinator, Executor, Monitor, Work, Worker};
use crate::store::{BlobWriter, Store};

/// How many examples there are of each step's changes, and of each reason for removal.
const EXAMPLES: u64 = 5;
/// How much of a corpus is deduplicated against.
const AGAINST_BYTES: u64 = 64 << 20;

#[derive(Serialize, ToSchema)]
pub struct Preview {
    /// The size of the sample.
    pub documents_in: u64,
    pub documents_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// Duplicates are found only within the sample and the first 64 MiB of `against`, so a whole run removes more.
    pub steps: Vec<StepTally>,
    /// Up to five for each step.
    pub changed: Vec<Change>,
    /// Up to five for each step and reason.
    pub removed: Vec<Removal>,
    pub warnings: Vec<String>,
}

struct ThisThread(u64);

impl Executor for ThisThread {
    fn run(&self, Work { store, folder, .. }: &Work, _: &Monitor) -> Result<()> {
        run_stage(&Worker::open(store, folder, Allowance { threads: 1, memory: self.0 }, &|_| {})?)
    }
}

impl CleanSpec {
    /// `corpora` holds the corpus `name`, and those that the steps name.
    pub fn preview(
        &self,
        store: &Store,
        environment: Environment,
        corpora: &HashMap<Name, Corpus>,
        name: &Name,
        documents: usize,
    ) -> Result<Preview> {
        let (folder, sample) = (store.scratch()?, corpora[name].spread(store, documents)?);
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
            let most = if is_dedup { AGAINST_BYTES } else { u64::MAX };
            step.settings()
                .corpora()
                .into_iter()
                .map(|(_, name)| corpora[name].head(most))
                .collect()
        });
        let Environment { embedding_model, memory, .. } = environment;
        let (steps, named, examples) = (self.steps(), named.collect(), EXAMPLES);
        let (executor, monitor) = (ThisThread(memory), Monitor::default());
        let Cleaned { mut sum, warnings } =
            Passes { name, corpus: &corpus, steps, named, embedding_model, memory, examples }
                .run(&mut Coordinator::new(store, &executor, &monitor, folder.path.clone()))?;

        let mut removed = Ledger(sum.ledger).examples(store, &sum.tallies, EXAMPLES)?;
        // So far positions are in the sample.
        let locate = |position: &mut u64| *position = sample[*position as usize].position;
        let clusters = sum.tallies.iter_mut().flat_map(|tally| &mut tally.clusters);
        let kept =
            clusters.flat_map(|clusters| &mut clusters.largest).map(|cluster| &mut cluster.kept);
        let twins = removed.iter_mut().flat_map(|removal| &mut removal.duplicate_of);
        kept.chain(twins)
            .filter(|kept| kept.corpus == *name)
            .for_each(|DocumentRef { position, .. }| locate(position));
        removed.iter_mut().for_each(|removal| locate(&mut removal.position));
        sum.changes.iter_mut().for_each(|change| locate(&mut change.position));

        let (before, after) =
            (corpus.totals(), sum.shards.iter().map(|shard| shard.totals).sum::<Totals>());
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
