//! The stages that compare a job's documents with the signatures kept with the corpora in
//! `against`.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Signing;
use crate::clean::dedup::{BandKey, KeyFilter};
use crate::clean::{Batch, CleanedSlice, step_memory_cost};
use crate::corpus::{Corpus, DocumentReader, SignatureFiles};
use crate::error::Result;
use crate::operations::clean::corpus_steps::collector::{Collect, Collector};
use crate::operations::clean::corpus_steps::{Collected, Plan};
use crate::operations::shared::{TARGET_TASKS, into_tasks, reserve_for_documents, text_bytes};
use crate::shuffle::{PartitionWriter, PartitionedFile};
use crate::stages::{Coordinator, Stage, Task};
use crate::store::{Blob, Store};

/// Looking kept signatures up is so quick that more tasks would mostly wait for their receipts.
const LOOKUP_TASKS: u64 = 4;

fn signing(plan: &Plan) -> Signing<'_> {
    Signing::of(plan.step()).expect("only such steps run these stages")
}

/// Makes the filter of the job's own keys, and sees whether all of `against` has its signatures.
#[derive(Serialize, Deserialize)]
pub struct FilterKeys {
    plan: Plan,
    records: Vec<PartitionedFile>,
}

impl Stage for FilterKeys {
    const NAME: &'static str = "filter_keys";
    const UNIT: &'static str = "tasks";
    type Output = (Option<Blob>, bool);

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let signing = signing(&self.plan);
            let files = signing.files();
            let mut shards = self.plan.against.corpus.shards();
            let is_signed = shards.all(|(_, shard)| files.exists(store, shard));
            if !self.plan.filters_against() {
                return Ok((None, is_signed));
            }
            let keys = self.plan.own_documents() * files.keys_per_document as u64;
            let mut filter = KeyFilter::for_keys(keys);
            for partition in 0..self.plan.partitions() {
                signing.read_keys(store, &self.records, partition, |key| filter.insert(key))?;
            }
            Ok((Some(task.write_bytes("filter", filter.as_bytes())?), is_signed))
        })
    }
}

/// Collects from `against`. It signs the shards that lack their signatures, and keeps those.
#[derive(Serialize, Deserialize)]
pub struct LookUpKeys {
    plan: Plan,
    slices: Vec<CleanedSlice>,
    filter: Option<Blob>,
}

impl LookUpKeys {
    /// Returns the records and slices of `against`, followed by the job's `own`.
    pub fn run(plan: &Plan, own: Collected, stages: &mut Coordinator) -> Result<Collected> {
        if plan.first_own == 0 {
            return Ok(own);
        }
        let (filter, is_signed) =
            stages.run_one(&FilterKeys { plan: plan.clone(), records: own.records.clone() })?;
        let step = plan.step().name();
        stages.monitor.log(match is_signed {
            true => format!("`{step}` uses the signatures that are kept with `against`."),
            false => format!("`{step}` signs the part of `against` that lacks its signatures."),
        });
        let tasks = if is_signed && filter.is_some() { LOOKUP_TASKS } else { TARGET_TASKS };
        let slices = into_tasks(&plan.against.corpus, tasks).into_iter().map(CleanedSlice::against);
        let stage = Self { plan: plan.clone(), slices: slices.collect(), filter };
        Ok(Collected {
            records: stages.run(&stage)?.into_iter().flatten().chain(own.records).collect(),
            slices: stage.slices.into_iter().chain(own.slices).collect(),
        })
    }
}

impl Stage for LookUpKeys {
    const NAME: &'static str = "look_up_keys";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|slice| &slice.documents))
    }

    fn uses_gpu(&self) -> bool {
        self.plan.uses_gpu()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        let filter = self.filter.as_ref().map(|blob| blob.read(store)).transpose()?;
        let signing = signing(&self.plan);
        let lookup = Lookup {
            signing,
            files: signing.files(),
            filter: filter.as_deref().map(KeyFilter::from_bytes),
            collect: self.plan.phases().collect(&self.plan, store)?,
        };
        Ok(move |task: &mut Task| {
            let slices = self.slices.iter().map(|slice| &slice.documents);
            reserve_for_documents(task, slices, step_memory_cost(self.plan.step()))?;
            let store = task.store;
            let slice = &self.slices[task.index].documents;
            let mut records = self.plan.record_writer(task)?;
            let mut reader = DocumentReader::new(store, slice);
            let mut collector = (lookup.collect)();
            for (start, shard) in slice.shards() {
                let alone = || CleanedSlice::against(Corpus::at(start, shard.clone()));
                match lookup.files.read(store, shard) {
                    Some(keys) => {
                        lookup.collect_matches(start, &keys, &mut reader, &mut records)?
                    }
                    None if lookup.files.may_have(shard) => {
                        lookup.sign_and_keep(store, &alone(), &mut records)?
                    }
                    None => sign(store, &alone(), &mut *collector, &mut records, drop)?,
                }
                task.advance(shard.totals.text_bytes);
            }
            finish(&mut *collector, &mut records)?;
            records.finish()
        })
    }
}

/// What the tasks of one process share.
struct Lookup<'a> {
    signing: Signing<'a>,
    files: SignatureFiles,
    filter: Option<KeyFilter>,
    collect: Collect<'a>,
}

impl Lookup<'_> {
    /// Writes the records of those of a shard's `keys` that the job's own documents may have too.
    /// The others could remove nothing.
    fn collect_matches(
        &self,
        start: u64,
        keys: &[u64],
        reader: &mut DocumentReader,
        records: &mut PartitionWriter,
    ) -> Result<()> {
        let may_match = |key: &u64| self.filter.as_ref().is_none_or(|own| own.may_hold(*key));
        for index in keys.iter().positions(may_match) {
            let key = keys[index];
            let number = start + (index / self.files.keys_per_document) as u64;
            match self.signing {
                Signing::Near(_) => records.write_by_hash(key, &BandKey { key, number })?,
                // Its record also has the document's id and the rest of its hash.
                Signing::Exact(_) => {
                    let document = [reader.get(number)?];
                    let batch = Batch::new(number, &document);
                    (self.collect)().collect(&batch.pages().collect_vec(), 0, records)?;
                }
            }
        }
        Ok(())
    }

    /// Writes the records of all documents of a slice of one shard, and keeps their signatures.
    fn sign_and_keep(
        &self,
        store: &Store,
        slice: &CleanedSlice,
        records: &mut PartitionWriter,
    ) -> Result<()> {
        let (start, shard) = slice.documents.shards().next().expect("it has one");
        let width = self.files.keys_per_document;
        let mut kept = vec![0; shard.totals.documents as usize * width];
        // A GPU gives the documents' keys out of order.
        let mut place = |taken: Vec<BandKey>| {
            for (key, index) in taken.into_iter().zip((0..width).cycle()) {
                kept[(key.number - start) as usize * width + index] = key.key;
            }
        };
        let mut collector = (self.collect)();
        sign(store, slice, &mut *collector, records, &mut place)?;
        finish(&mut *collector, records)?;
        place(collector.take_keys());
        if let Err(error) = self.files.write(store, shard, &kept) {
            eprintln!("The signatures of `{}` could not be kept: {error}", shard.blob.path);
        }
        Ok(())
    }
}

/// Shows `collector` each document of `slice`, and gives `take` the keys as they become ready.
fn sign(
    store: &Store,
    slice: &CleanedSlice,
    collector: &mut dyn Collector,
    records: &mut PartitionWriter,
    mut take: impl FnMut(Vec<BandKey>),
) -> Result<()> {
    slice.scan(store, |_, batch| {
        collector.collect(&batch.pages().collect_vec(), 0, records)?;
        take(collector.take_keys());
        Ok(())
    })
}

fn finish(collector: &mut dyn Collector, records: &mut PartitionWriter) -> Result<()> {
    // The job's log takes what a worker prints.
    collector.finish(records)?.inspect(|warning| eprintln!("{warning}"));
    Ok(())
}
