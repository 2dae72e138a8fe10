//! Assigns buckets to partitions, so that one task checks a whole connected component.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::bands::Member;
use super::components::Components;
use crate::error::Result;
use crate::shuffle::{FrameReader, MemoryBudget, SpillArray};
use crate::store::{Blob, Store};

/// A document's membership of a bucket. Each partition numbers its buckets from 0.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BucketMember {
    pub number: u64,
    pub partition: usize,
    pub bucket: u64,
}

/// The buckets that have more than one document.
#[derive(Serialize, Deserialize)]
pub struct SharedBuckets {
    /// These files hold frames of [`Member`]s.
    pub members: Vec<Blob>,
    pub documents: u64,
    pub partitions: usize,
    /// If candidates are not verified, all the buckets of a component are merged into one.
    pub verify: bool,
}

impl SharedBuckets {
    /// Emits each membership, and returns how many buckets each partition has.
    pub fn assign(
        &self,
        store: &Store,
        budget: &MemoryBudget,
        mut emit: impl FnMut(BucketMember) -> Result<()>,
    ) -> Result<Vec<u64>> {
        let budget = budget.divided_by(if self.verify { 1 } else { 2 });
        let mut components = Components::new(self.documents, budget.clone())?;
        self.each_member(store, |Member { first, number }| components.join(first, number))?;

        // For each root this holds its merged bucket plus one, so that zero means none yet.
        let mut merged = SpillArray::zeros(if self.verify { 0 } else { self.documents }, budget)?;
        let mut bucket_counts = vec![0; self.partitions];
        let mut partition = 0;
        let mut bucket = 0;
        self.each_member(store, |Member { first, number }| {
            if number == first {
                let root = components.root(first)?;
                partition = xxh3_64(&root.to_le_bytes()) as usize % self.partitions;
                let [known] = if self.verify { [0] } else { merged.get(root)? };
                bucket = known.checked_sub(1).unwrap_or(bucket_counts[partition]);
                bucket_counts[partition] += u64::from(known == 0);
                if !self.verify {
                    merged.set(root, &[bucket + 1])?;
                }
            }
            emit(BucketMember { number, partition, bucket })
        })?;
        Ok(bucket_counts)
    }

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
