//! The stages of `near_dedup`, after the pass that made the signatures.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::findings::Found;
use super::{Comparing, Findings, MAX_PARTITIONS, Source};
use crate::clean::dedup::{
    BandKey, Candidate, Checker, Components, Member, ShingleSet, share_buckets,
};
use crate::clean::steps::NearDedup;
use crate::error::Result;
use crate::shuffle::{FrameReader, PartitionedFile, SpillArray};
use crate::stages::{Coordinator, Stage, Task};
use crate::store::{Blob, Store};

const MEMBERS_IN_FRAME: usize = 1 << 14;
/// Candidates are a small share of most corpora, so one task checks those of several shares.
const SHARES_IN_PART: usize = 4;

pub(super) fn run(
    stages: &mut Coordinator,
    comparing: &Comparing,
    step: &NearDedup,
    sources: Vec<Source>,
    keys: Vec<PartitionedFile>,
) -> Result<Vec<Found>> {
    let bands = Bands { keys, parts: comparing.parts(), first_own: comparing.first_own };
    let connect = Connect {
        members: stages.run(&bands)?,
        ends: sources
            .iter()
            .map(|source| comparing.first_number(source) + source.share.end())
            .collect(),
        parts: sources.len().div_ceil(SHARES_IN_PART).min(MAX_PARTITIONS as usize),
        verify: step.verify,
    };
    let (Some(seats), buckets) = stages.run_one(&connect)? else { return Ok(Vec::new()) };
    let (comparing, step) = (comparing.clone(), step.clone());
    let gather = Gather { comparing, step, sources, seats, parts: connect.parts };
    let candidates = stages.run(&gather)?.into_iter().flatten().collect();
    // Unchecked, each component is one bucket, in which anything is similar enough.
    let threshold = if gather.step.verify { gather.step.threshold.0 } else { 0.0 };
    stages.run(&Check { comparing: gather.comparing, threshold, candidates, buckets })
}

/// Finds the shared buckets in each part of the band keys.
#[derive(Serialize, Deserialize)]
pub struct Bands {
    keys: Vec<PartitionedFile>,
    parts: usize,
    first_own: u64,
}

impl Stage for Bands {
    const NAME: &'static str = "bands";
    const UNIT: &'static str = "tasks";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        vec![1; self.parts]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        Ok(|task: &mut Task| {
            let order = |key: &BandKey| u128::from(key.key) << 64 | u128::from(key.number);
            let keys =
                PartitionedFile::sorted(store, &self.keys, task.index, task.budget.clone(), order)?;
            let (mut file, mut frame) = (task.create_frames("members")?, Vec::new());
            share_buckets(keys, self.first_own, |member| {
                frame.push(member);
                if frame.len() < MEMBERS_IN_FRAME {
                    Ok(())
                } else {
                    file.write(&std::mem::take(&mut frame))
                }
            })?;
            file.write(&frame)?;
            file.finish()
        })
    }
}

/// A document's place in a bucket. All buckets of one component are in one part, and each part
/// numbers its buckets from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct BucketMember {
    number: u64,
    part: usize,
    bucket: u64,
}

/// Joins buckets into components, and tells each share where its documents sit.
#[derive(Serialize, Deserialize)]
pub struct Connect {
    members: Vec<Blob>,
    /// The number at which each share ends.
    ends: Vec<u64>,
    parts: usize,
    verify: bool,
}

impl Stage for Connect {
    const NAME: &'static str = "components";
    const UNIT: &'static str = "tasks";
    /// The seats, and how many buckets each part has.
    type Output = (Option<PartitionedFile>, Vec<u64>);

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let documents = self.ends.last().copied().unwrap_or(0);
            let budget = task.budget.divided_by(if self.verify { 1 } else { 2 });
            let mut components = Components::new(documents, budget.clone())?;
            self.each_member(store, |Member { first, number }| components.join(first, number))?;

            // Without checks: for each root, one more than its component's bucket.
            let mut of_root = SpillArray::zeros(if self.verify { 0 } else { documents }, budget)?;
            let (mut seats, mut buckets) =
                (task.create_partitioned("seats", self.ends.len())?, vec![0; self.parts]);
            let (mut part, mut bucket) = (0, 0);
            self.each_member(store, |Member { first, number }| {
                if number == first {
                    let root = components.root(first)?;
                    part = xxh3_64(&root.to_le_bytes()) as usize % self.parts;
                    let [known] = if self.verify { [0] } else { of_root.get(root)? };
                    bucket = known.checked_sub(1).unwrap_or(buckets[part]);
                    buckets[part] += u64::from(known == 0);
                    if !self.verify {
                        of_root.set(root, &[bucket + 1])?;
                    }
                }
                seats.write(
                    self.ends.partition_point(|end| *end <= number),
                    &BucketMember { number, part, bucket },
                )
            })?;
            Ok((seats.finish()?, buckets))
        })
    }
}

impl Connect {
    fn each_member(
        &self,
        store: &Store,
        mut visit: impl FnMut(Member) -> Result<()>,
    ) -> Result<()> {
        for blob in &self.members {
            for frame in FrameReader::<Vec<Member>>::open(store, blob)? {
                frame?.into_iter().try_for_each(&mut visit)?;
            }
        }
        Ok(())
    }
}

/// Reads the documents that sit in a bucket again, and deals their shingles to their component's part.
#[derive(Serialize, Deserialize)]
pub struct Gather {
    comparing: Comparing,
    step: NearDedup,
    sources: Vec<Source>,
    seats: PartitionedFile,
    parts: usize,
}

impl Stage for Gather {
    const NAME: &'static str = "gather";
    const UNIT: &'static str = "bytes";
    type Output = Option<PartitionedFile>;

    fn sizes(&self) -> Vec<u64> {
        self.sources.iter().map(|source| source.share.totals().text_bytes).collect()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        Ok(|task: &mut Task| {
            let (source, files) = (&self.sources[task.index], std::slice::from_ref(&self.seats));
            let seats = PartitionedFile::sorted(
                store,
                files,
                task.index,
                task.budget.clone(),
                BucketMember::clone,
            )?;
            let mut seats = seats.peekable();
            if seats.peek().is_none() {
                return Ok(None);
            }
            let (mut writer, mut shingler) =
                (task.create_partitioned("candidates", self.parts)?, self.step.shingler());
            source.scan(store, |start, documents, fates| {
                let numbers = self.comparing.first_number(source) + start..;
                for ((document, fate), number) in documents.iter().zip(&fates).zip(numbers) {
                    let is_due = |seat: &Result<BucketMember>| {
                        seat.as_ref().map_or(true, |seat| seat.number == number)
                    };
                    let own: Vec<BucketMember> = seats.peeking_take_while(is_due).try_collect()?;
                    let (Some(seat), Some(document)) = (own.first(), fate.of(document)) else {
                        continue;
                    };
                    let candidate = Candidate {
                        rank: if source.is_own { self.step.rank(document.text) } else { 0 },
                        number,
                        id: document.id.into(),
                        buckets: own.iter().map(|seat| seat.bucket).dedup().collect(),
                        shingles: ShingleSet::new(shingler.shingles(document.text)),
                    };
                    writer.write(seat.part, &candidate)?;
                }
                task.advance(documents.text_bytes());
                Ok(())
            })?;
            writer.finish()
        })
    }
}

/// Goes through the candidates of each part, in the order in which they are preferred.
#[derive(Serialize, Deserialize)]
pub struct Check {
    comparing: Comparing,
    threshold: f64,
    candidates: Vec<PartitionedFile>,
    buckets: Vec<u64>,
}

impl Stage for Check {
    const NAME: &'static str = "check";
    const UNIT: &'static str = "buckets";
    type Output = Found;

    fn sizes(&self) -> Vec<u64> {
        self.buckets.clone()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Found> + Sync> {
        Ok(|task: &mut Task| {
            let order = |candidate: &Candidate| (candidate.rank, candidate.number);
            let candidates = PartitionedFile::sorted(
                store,
                &self.candidates,
                task.index,
                task.budget.divided_by(3),
                order,
            )?;
            let mut checker = Checker::new(self.threshold, self.buckets[task.index], &task.budget)?;
            let mut findings = Findings::new(&self.comparing, task)?;
            for candidate in candidates {
                let candidate = candidate?;
                if candidate.number < self.comparing.first_own {
                    checker.keep(&candidate)?;
                } else if let Some(twin) = checker.check(&candidate)? {
                    findings.copy(candidate.number, &twin)?;
                }
            }
            findings.finish()
        })
    }
}
