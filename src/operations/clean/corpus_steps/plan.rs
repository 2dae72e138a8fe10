//! What every phase of a step that needs the whole corpus knows.

use serde::{Deserialize, Serialize};

use super::{CorpusStep, phases_of};
use crate::clean::{CleanedSlice, DocumentRef, Step, is_removed_unread};
use crate::corpus::{Concatenation, Corpus, Origins};
use crate::error::Result;
use crate::operations::clean::model_files::ModelFiles;
use crate::shuffle::PartitionWriter;
use crate::stages::Task;

const TARGET_RECORDS_PER_PARTITION: u64 = 1 << 17;
pub const MAX_PARTITIONS: u64 = 1024;
/// If more of the keys of `against` match, the partitions are only larger than they should be.
const EXPECTED_KEYS_PER_MATCH: u64 = 16;

/// Documents are identified by number: first those of `against`, and then the job's own.
#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    /// Holds the job's steps up to this one.
    pub steps: Vec<Step>,
    origins: Origins,
    /// It is empty if the step names no other corpus.
    pub against: Concatenation,
    /// Holds the number of the job's first document.
    pub first_own: u64,
    /// Holds the position at which each of the job's slices ends.
    pub slice_ends: Vec<u64>,
    /// Counts the text of the job's input and of `against`.
    text_bytes: u64,
    pub models: ModelFiles,
}

impl Plan {
    pub fn new(
        steps: Vec<Step>,
        origins: Origins,
        slices: &[Corpus],
        against: Concatenation,
        models: ModelFiles,
    ) -> Self {
        let slice_ends = slices.iter().map(Corpus::end).collect();
        let corpora = slices.iter().chain([&against.corpus]);
        let text_bytes = corpora.map(|corpus| corpus.totals().text_bytes).sum();
        let first_own = against.corpus.end();
        Self { steps, origins, first_own, against, slice_ends, text_bytes, models }
    }

    /// Returns the step's place in the job.
    pub fn index(&self) -> usize {
        self.steps.len() - 1
    }

    pub fn step(&self) -> &Step {
        &self.steps[self.index()]
    }

    pub fn phases(&self) -> &dyn CorpusStep {
        phases_of(self.step())
    }

    /// Returns whether a document of `slice` with this text may get as far as the step.
    pub fn reaches(&self, slice: &CleanedSlice, text: &str) -> bool {
        !slice.is_own || !is_removed_unread(&self.steps, text)
    }

    pub fn own_documents(&self) -> u64 {
        self.slice_ends.last().copied().unwrap_or(0)
    }

    pub fn documents(&self) -> u64 {
        self.first_own + self.own_documents()
    }

    /// Returns how many partitions suit this many records for each document.
    pub fn partitions_for(&self, records: u64) -> usize {
        partitions_of(self.documents() * records)
    }

    /// Returns whether the keys of `against` are first looked up among the job's own. That pays
    /// only if the job's are fewer.
    pub fn filters_against(&self) -> bool {
        self.own_documents() < self.first_own
    }

    /// Returns how many partitions suit this many `keys` for each document, if they are kept.
    pub fn partitions_for_keys(&self, keys: u64) -> usize {
        let share = if self.filters_against() { EXPECTED_KEYS_PER_MATCH } else { 1 };
        partitions_of((self.own_documents() + self.first_own / share) * keys)
    }

    /// Returns how many partitions suit a record for every so many `bytes` of text.
    pub fn partitions_by_text(&self, bytes: u64) -> usize {
        partitions_of(self.text_bytes / bytes)
    }

    /// Returns how many partitions the step collects into.
    pub fn partitions(&self) -> usize {
        self.phases().partitions(self)
    }

    pub fn uses_gpu(&self) -> bool {
        self.models.uses_gpu(&self.steps, self.index())
    }

    /// Returns the document number at which each of the `slices` ends.
    pub fn end_numbers(&self, slices: &[CleanedSlice]) -> Vec<u64> {
        slices.iter().map(|slice| self.first_number(slice) + slice.documents.end()).collect()
    }

    /// Returns what is added to a position in `slice` to give the document's number.
    pub fn first_number(&self, slice: &CleanedSlice) -> u64 {
        if slice.is_own { self.first_own } else { 0 }
    }

    pub fn document_ref(&self, number: u64, id: String) -> DocumentRef {
        let (corpus, position) = match number.checked_sub(self.first_own) {
            Some(position) => self.origins.locate(position),
            None => self.against.origins.locate(number),
        };
        DocumentRef { corpus: corpus.clone(), position, id }
    }

    /// Begins the file that the task collects into.
    pub fn record_writer(&self, task: &mut Task) -> Result<PartitionWriter> {
        task.create_partitioned("records", self.partitions())
    }
}

fn partitions_of(records: u64) -> usize {
    records.div_ceil(TARGET_RECORDS_PER_PARTITION).clamp(1, MAX_PARTITIONS) as usize
}
