//! A slice of a corpus between two passes.

use serde::{Deserialize, Serialize};

use super::Batch;
use crate::corpus::Corpus;
use crate::error::Result;
use crate::shuffle::FrameReader;
use crate::store::{Blob, Store};

/// A batch ends once it has this much, so that its scans stay in the processor's cache.
const BATCH_BYTES: usize = 128 << 10;
const MAX_BATCH_DOCUMENTS: usize = 512;

/// Holds a slice's stored documents, and what the passes so far have done to each.
#[derive(Clone, Serialize, Deserialize)]
pub struct CleanedSlice {
    pub documents: Corpus,
    /// Holds a frame of outcomes for each batch, once a pass has run a step.
    pub outcomes: Option<Blob>,
    /// It is false for a slice of a corpus named in `against`, which loses nothing.
    pub is_own: bool,
}

impl CleanedSlice {
    pub fn own(documents: Corpus) -> Self {
        Self { documents, outcomes: None, is_own: true }
    }

    pub fn against(documents: Corpus) -> Self {
        Self { documents, outcomes: None, is_own: false }
    }

    /// Calls `visit` with each batch, and the position at which its shard begins. Every scan cuts
    /// the same batches.
    pub fn scan(
        &self,
        store: &Store,
        mut visit: impl FnMut(u64, Batch) -> Result<()>,
    ) -> Result<()> {
        let mut frames =
            self.outcomes.as_ref().map(|blob| FrameReader::open(store, blob)).transpose()?;
        self.documents.scan(store, |shard_start, documents| {
            let mut originals = Vec::new();
            let mut bytes = 0;
            let mut start = shard_start;
            let mut documents = documents.iter();
            while let Some(document) = documents.next() {
                originals.push(document);
                bytes += document.text.len() + document.meta.len();
                let is_full = bytes >= BATCH_BYTES || originals.len() == MAX_BATCH_DOCUMENTS;
                if is_full || documents.len() == 0 {
                    let mut batch = Batch::new(start, &originals);
                    if let Some(frames) = &mut frames {
                        batch.outcomes = frames.read()?;
                    }
                    visit(shard_start, batch)?;
                    start += originals.len() as u64;
                    originals.clear();
                    bytes = 0;
                }
            }
            Ok(())
        })
    }
}
