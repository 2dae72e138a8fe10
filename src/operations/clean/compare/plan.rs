//! What every stage of one comparison knows.

use serde::{Deserialize, Serialize};

use crate::clean::dedup::Clusters;
use crate::clean::overlap::Benchmark;
use crate::clean::{CleanedSlice, Comparison, DocumentRef, KeyWriter, Step, is_removed_unread};
use crate::corpus::Corpus;
use crate::error::Result;
use crate::name::Name;
use crate::shuffle::PartitionedFile;
use crate::stages::Task;
use crate::store::Store;

const TARGET_KEYS_PER_PARTITION: u64 = 1 << 17;
pub const MAX_PARTITIONS: u64 = 1024;

/// Documents are identified by number: first those of `against`, and then the corpus's own.
#[derive(Clone, Serialize, Deserialize)]
pub struct ComparisonPlan {
    /// Holds the job's steps up to the one that compares.
    steps: Vec<Step>,
    corpus: Name,
    /// It is empty if the step names no other corpus.
    pub against: Corpus,
    /// Holds the number of the corpus's first document.
    pub first_own: u64,
    /// Holds the position at which each of the corpus's slices ends.
    pub slice_ends: Vec<u64>,
}

/// What a comparison hands to the next pass.
pub struct Compared {
    /// These files have a partition for each slice.
    pub duplicates: Vec<PartitionedFile>,
    pub clusters: Option<Clusters>,
    pub warnings: Vec<String>,
}

impl ComparisonPlan {
    pub fn new(steps: Vec<Step>, corpus: Name, slices: &[Corpus], against: Corpus) -> Self {
        let slice_ends = slices.iter().map(Corpus::end).collect();
        Self { steps, corpus, first_own: against.end(), against, slice_ends }
    }

    pub fn comparison(&self) -> Comparison<'_> {
        let step = self.steps.last().and_then(|step| step.settings().comparison());
        step.expect("only such a step ends a pass")
    }

    /// Returns whether a document of `slice` with this text may get as far as the comparison.
    pub fn reaches(&self, slice: &CleanedSlice, text: &str) -> bool {
        !slice.is_own || !is_removed_unread(&self.steps, text)
    }

    pub fn documents(&self) -> u64 {
        self.first_own + self.slice_ends.last().copied().unwrap_or(0)
    }

    pub fn key_partitions(&self) -> usize {
        let keys = match self.comparison() {
            Comparison::Exact(_) => self.documents(),
            Comparison::Near(step) => self.documents() * step.banding().bands as u64,
            Comparison::Overlap(_) => 1,
        };
        keys.div_ceil(TARGET_KEYS_PER_PARTITION).clamp(1, MAX_PARTITIONS) as usize
    }

    /// Returns the number of the first document of the corpus that `slice` is from.
    pub fn first_number(&self, slice: &CleanedSlice) -> u64 {
        if slice.is_own { self.first_own } else { 0 }
    }

    pub fn document_ref(&self, number: u64, id: String) -> DocumentRef {
        match self.comparison().against().filter(|_| number < self.first_own) {
            Some(against) => DocumentRef { corpus: against.clone(), position: number, id },
            None => {
                DocumentRef { corpus: self.corpus.clone(), position: number - self.first_own, id }
            }
        }
    }

    /// Reads the benchmark of `decontaminate`, which all tasks of a process then use.
    pub fn benchmark(&self, store: &Store) -> Result<Option<Benchmark>> {
        match self.comparison() {
            Comparison::Overlap(step) => Benchmark::read(store, &self.against, step).map(Some),
            _ => Ok(None),
        }
    }

    pub fn key_writer<'a>(
        &'a self,
        task: &mut Task,
        benchmark: Option<&'a Benchmark>,
    ) -> Result<KeyWriter<'a>> {
        let writer = task.create_partitioned("keys", self.key_partitions())?;
        Ok(KeyWriter::new(self.comparison(), benchmark, writer))
    }
}
