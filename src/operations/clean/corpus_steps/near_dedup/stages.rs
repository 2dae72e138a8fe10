//! The stages of `near_dedup`, after the pass that made the signatures.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::clean::dedup::{
    BandKey, BucketMember, Candidate, Checker, SharedBuckets, ShingleSet, find_shared_buckets,
};
use crate::clean::steps::NearDedup;
use crate::clean::{CleanedSlice, step_memory_cost};
use crate::error::Result;
use crate::operations::clean::corpus_steps::CorpusStep;
use crate::operations::clean::corpus_steps::duplicates::{Clustering, Findings, FindingsWriter};
use crate::operations::clean::corpus_steps::plan::{MAX_PARTITIONS, Plan};
use crate::operations::shared::{READING, reserve_by_text, text_bytes};
use crate::shuffle::PartitionedFile;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::{Blob, Store};

const MEMBERS_PER_FRAME: usize = 1 << 14;
/// Few documents of most corpora are candidates, so one task checks those of several slices.
const SLICES_PER_PARTITION: usize = 4;

pub fn run(
    stages: &mut Coordinator,
    plan: &Plan,
    step: &NearDedup,
    slices: Vec<CleanedSlice>,
    keys: Vec<PartitionedFile>,
) -> Result<Vec<Findings>> {
    let bands = Bands { keys, partitions: step.partitions(plan), first_own: plan.first_own };
    let partitions = slices.len().div_ceil(SLICES_PER_PARTITION).min(MAX_PARTITIONS as usize);
    let connect = Connect {
        buckets: SharedBuckets {
            members: stages.run(&bands)?,
            documents: plan.documents(),
            partitions,
            verify: step.verify,
        },
        slice_ends: plan.end_numbers(&slices),
    };
    let (Some(members), bucket_counts) = stages.run_one(&connect)? else { return Ok(Vec::new()) };
    let gather = Gather { plan: plan.clone(), step: step.clone(), slices, members, partitions };
    let candidates = stages.run(&gather)?.into_iter().flatten().collect();
    // Without verification each component is one bucket, in which anything is similar enough.
    let threshold = if step.verify { step.threshold.0 } else { 0.0 };
    let longest = gather.slices.iter().map(|slice| slice.documents.largest_shard_bytes()).max();
    let candidate_memory = step_memory_cost(plan.step()).per_byte * longest.unwrap_or(0);
    stages.run(&Check { plan: gather.plan, threshold, candidates, bucket_counts, candidate_memory })
}

/// Finds the shared buckets in each partition of the band keys.
#[derive(Serialize, Deserialize)]
pub struct Bands {
    keys: Vec<PartitionedFile>,
    partitions: usize,
    first_own: u64,
}

impl Stage for Bands {
    const NAME: &'static str = "bands";
    const UNIT: &'static str = "tasks";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.partitions]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        Ok(|task: &mut Task| {
            let order = |key: &BandKey| u128::from(key.key) << 64 | u128::from(key.number);
            let keys =
                PartitionedFile::sorted(store, &self.keys, task.index, task.budget.clone(), order)?;
            let mut file = task.create_frames("members")?;
            let mut frame = Vec::new();
            find_shared_buckets(keys, self.first_own, |member| {
                frame.push(member);
                if frame.len() == MEMBERS_PER_FRAME {
                    file.write(&std::mem::take(&mut frame))?;
                }
                Ok(())
            })?;
            file.write(&frame)?;
            file.finish()
        })
    }
}

/// Joins buckets into components, and tells each slice which buckets its documents are in.
#[derive(Serialize, Deserialize)]
pub struct Connect {
    buckets: SharedBuckets,
    /// Holds the document number at which each slice ends.
    slice_ends: Vec<u64>,
}

impl Stage for Connect {
    const NAME: &'static str = "components";
    const UNIT: &'static str = "tasks";
    /// Holds the members by slice, and how many buckets each partition has.
    type Output = (Option<PartitionedFile>, Vec<u64>);

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let mut members = task.create_partitioned("members", self.slice_ends.len())?;
            let bucket_counts = self.buckets.assign(store, &task.budget, |member| {
                members.write(self.slice_ends.partition_point(|end| *end <= member.number), &member)
            })?;
            Ok((members.finish()?, bucket_counts))
        })
    }
}

/// Reads the documents that are in a shared bucket again, and writes their shingles to their
/// component's partition.
#[derive(Serialize, Deserialize)]
pub struct Gather {
    plan: Plan,
    step: NearDedup,
    slices: Vec<CleanedSlice>,
    members: PartitionedFile,
    partitions: usize,
}

impl Stage for Gather {
    const NAME: &'static str = "gather";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        text_bytes(self.slices.iter().map(|slice| &slice.documents))
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let slice = &self.slices[task.index];
            let cost = step_memory_cost(self.plan.step());
            let cost_of = |text: &str| if self.plan.reaches(slice, text) { cost } else { READING };
            let slices = self.slices.iter().map(|slice| &slice.documents);
            reserve_by_text(task, slices, cost, cost_of)?;
            let files = std::slice::from_ref(&self.members);
            let budget = task.budget.clone();
            let mut members =
                PartitionedFile::sorted(store, files, task.index, budget, BucketMember::clone)?
                    .peekable();
            if members.peek().is_none() {
                return Ok(None);
            }
            let mut writer = task.create_partitioned("candidates", self.partitions)?;
            let mut shingler = self.step.shingler();
            let clustering = Clustering::new(&self.plan, &self.step.keep);
            let mut reader = slice.reader(store)?;
            while let Some(first) = members.next().transpose()? {
                let BucketMember { number, partition, .. } = first;
                let is_same = |member: &Result<BucketMember>| {
                    member.as_ref().map_or(true, |member| member.number == number)
                };
                let others: Vec<BucketMember> =
                    members.peeking_take_while(is_same).try_collect()?;
                let buckets = [first].into_iter().chain(others).map(|member| member.bucket);
                reader.visit(number - self.plan.first_number(slice), |page| {
                    let text = self.step.compared(page.text);
                    let shingles = shingler.shingles(text);
                    let candidate = Candidate {
                        rank: clustering.rank(&page, number),
                        weight: clustering.weight(&page),
                        number,
                        id: page.id().into(),
                        buckets: buckets.dedup().collect(),
                        shingles: ShingleSet::new(shingles),
                        symbols: self.step.symbols(text, shingles),
                    };
                    writer.write(partition, &candidate)
                })?;
            }
            reader.finish()?;
            writer.finish()
        })
    }
}

/// Checks the candidates of each partition, in the order in which they are preferred.
#[derive(Serialize, Deserialize)]
pub struct Check {
    plan: Plan,
    threshold: f64,
    candidates: Vec<PartitionedFile>,
    bucket_counts: Vec<u64>,
    /// The shingles of the longest document may take this many bytes.
    candidate_memory: u64,
}

impl Stage for Check {
    const NAME: &'static str = "check";
    const UNIT: &'static str = "buckets";
    type Output = Findings;

    fn sizes(&self) -> Vec<u64> {
        self.bucket_counts.clone()
    }

    fn memory(&self) -> u64 {
        self.candidate_memory
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Findings> + Sync> {
        Ok(|task: &mut Task| {
            let order = |candidate: &Candidate| (candidate.rank.clone(), candidate.number);
            let budget = task.budget.divided_by(3);
            let candidates =
                PartitionedFile::sorted(store, &self.candidates, task.index, budget, order)?;
            let buckets = self.bucket_counts[task.index];
            let mut checker = Checker::new(self.threshold, buckets, &task.budget)?;
            let mut findings = FindingsWriter::new(&self.plan, task)?;
            for candidate in candidates {
                let candidate = candidate?;
                if candidate.number < self.plan.first_own {
                    checker.keep(&candidate)?;
                } else if let Some(original) = checker.check(&candidate)? {
                    findings.duplicate(candidate.number, candidate.weight, &original)?;
                }
            }
            findings.finish()
        })
    }
}
