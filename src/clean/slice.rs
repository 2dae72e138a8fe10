//! A slice of a corpus between two passes.

use serde::{Deserialize, Serialize};

use super::pass::Outcome;
use crate::corpus::{Corpus, Documents};
use crate::error::Result;
use crate::shuffle::FrameReader;
use crate::store::{Blob, Store};

/// Holds a slice's stored documents, and what the passes so far have done to each.
#[derive(Clone, Serialize, Deserialize)]
pub struct CleanedSlice {
    pub documents: Corpus,
    /// Holds a frame of outcomes for each shard, once a pass has run.
    pub outcomes: Option<Blob>,
    /// It is false for a slice of the corpus named in `against`, which loses nothing.
    pub is_own: bool,
}

impl CleanedSlice {
    pub fn own(documents: Corpus) -> Self {
        Self { documents, outcomes: None, is_own: true }
    }

    pub fn against(documents: Corpus) -> Self {
        Self { documents, outcomes: None, is_own: false }
    }

    /// Calls `visit` with each shard's first position, documents and outcomes.
    pub fn scan(
        &self,
        store: &Store,
        mut visit: impl FnMut(u64, Documents, Vec<Outcome>) -> Result<()>,
    ) -> Result<()> {
        let mut frames =
            self.outcomes.as_ref().map(|blob| FrameReader::open(store, blob)).transpose()?;
        self.documents.scan(store, |start, documents| {
            let untouched = || Ok(vec![Outcome::default(); documents.iter().len()]);
            visit(start, documents, frames.as_mut().map_or_else(untouched, FrameReader::read)?)
        })
    }
}
