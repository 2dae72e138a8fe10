//! A run of documents that steps are given together, and what has become of each so far.

use serde::{Deserialize, Serialize};

use crate::clean::Page;
use crate::clean::text::page::Scans;
use crate::corpus::{CompressedFrame, Document};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Outcome {
    pub text: Option<String>,
    pub meta: Option<String>,
    /// Has a bit for each step that changed the text. A job has at most 64.
    pub changed_by: u64,
    /// Has a bit for each step that flagged the document.
    pub flagged_by: u64,
    /// Holds the ledger's line for a removed document.
    pub removal: Option<String>,
}

impl Outcome {
    /// Returns whether the document stays as it is stored.
    pub fn is_untouched(&self) -> bool {
        self.text.is_none() && self.meta.is_none() && self.removal.is_none()
    }
}

pub struct Batch<'a> {
    /// The position of the first document.
    pub start: u64,
    /// Holds the documents as they are stored.
    pub originals: &'a [Document<'a>],
    pub outcomes: Vec<Outcome>,
    /// Holds the stored frames that lie wholly in the batch, each with its first document's index.
    pub frames: Vec<(usize, CompressedFrame<'a>)>,
    pub(super) scans: Vec<Scans>,
}

impl<'a> Batch<'a> {
    /// Makes a batch that no step has touched.
    pub fn new(start: u64, originals: &'a [Document<'a>]) -> Self {
        let outcomes = vec![Outcome::default(); originals.len()];
        let scans = originals.iter().map(|_| Scans::default()).collect();
        Self { start, originals, outcomes, frames: Vec::new(), scans }
    }

    /// Returns the document at `index` with the changes so far, unless it was removed.
    pub fn current(&self, index: usize) -> Option<Document<'_>> {
        let original = self.originals[index];
        let outcome = &self.outcomes[index];
        let text = outcome.text.as_deref().unwrap_or(original.text);
        let meta = outcome.meta.as_deref().unwrap_or(original.meta);
        outcome.removal.is_none().then_some(Document { text, meta, ..original })
    }

    pub fn page(&self, index: usize) -> Option<Page<'_>> {
        Some(Page::new(self.start + index as u64, self.current(index)?, &self.scans[index]))
    }

    /// Returns the documents that have not been removed.
    pub fn pages(&self) -> impl Iterator<Item = Page<'_>> {
        (0..self.originals.len()).filter_map(|index| self.page(index))
    }

    pub fn text_bytes(&self) -> u64 {
        self.originals.iter().map(|document| document.text.len() as u64).sum()
    }
}
