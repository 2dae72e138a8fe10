//! Deals the duplicates that a task finds to the shares that hold them.

use super::Comparing;
use crate::clean::Duplicate;
use crate::clean::dedup::{ClusterTally, Twin};
use crate::error::Result;
use crate::shuffle::{PartitionWriter, PartitionedFile};
use crate::stages::Task;

pub type Found = (Option<PartitionedFile>, ClusterTally);

pub struct Findings<'a> {
    comparing: &'a Comparing,
    writer: PartitionWriter,
    clusters: ClusterTally,
}

impl<'a> Findings<'a> {
    pub fn new(comparing: &'a Comparing, task: &mut Task) -> Result<Self> {
        let writer = task.create_partitioned("duplicates", comparing.ends.len())?;
        Ok(Self { comparing, writer, clusters: ClusterTally::default() })
    }

    /// Has document `number` removed as a copy of `twin`, which joins their cluster.
    pub fn copy(&mut self, number: u64, twin: &Twin) -> Result<()> {
        self.clusters.add(twin);
        self.remove(number, twin.number, &twin.id, twin.similarity)
    }

    /// Has document `number` removed for its likeness to the document `like`.
    pub fn remove(&mut self, number: u64, like: u64, id: &str, similarity: f64) -> Result<()> {
        let position = number - self.comparing.first_own;
        let share = self.comparing.ends.partition_point(|end| *end <= position);
        let of = self.comparing.refer(like, id.into());
        self.writer.write(share, &Duplicate { position, of, similarity })
    }

    pub fn finish(self) -> Result<Found> {
        Ok((self.writer.finish()?, self.clusters))
    }
}
