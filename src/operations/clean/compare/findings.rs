//! Sends the duplicates that a task finds to the slices that hold them.

use serde::{Deserialize, Serialize};

use super::plan::ComparisonPlan;
use crate::clean::Duplicate;
use crate::clean::dedup::{ClusterTally, Original};
use crate::error::Result;
use crate::shuffle::{PartitionWriter, PartitionedFile};
use crate::stages::Task;

#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub duplicates: Option<PartitionedFile>,
    pub clusters: ClusterTally,
}

pub struct FindingsWriter<'a> {
    plan: &'a ComparisonPlan,
    writer: PartitionWriter,
    clusters: ClusterTally,
}

impl<'a> FindingsWriter<'a> {
    pub fn new(plan: &'a ComparisonPlan, task: &mut Task) -> Result<Self> {
        let writer = task.create_partitioned("duplicates", plan.slice_ends.len())?;
        Ok(Self { plan, writer, clusters: ClusterTally::default() })
    }

    /// Marks document `number` for removal as a duplicate, and counts it in its cluster.
    pub fn duplicate(&mut self, number: u64, original: &Original) -> Result<()> {
        self.clusters.add(original);
        self.remove(number, original.number, &original.id, original.similarity)
    }

    /// Marks document `number` for removal because it resembles the document `like`.
    pub fn remove(&mut self, number: u64, like: u64, id: &str, similarity: f64) -> Result<()> {
        let position = number - self.plan.first_own;
        let slice = self.plan.slice_ends.partition_point(|end| *end <= position);
        let of = self.plan.document_ref(like, id.into());
        self.writer.write(slice, &Duplicate { position, of, similarity })
    }

    pub fn finish(self) -> Result<Findings> {
        Ok(Findings { duplicates: self.writer.finish()?, clusters: self.clusters })
    }
}
