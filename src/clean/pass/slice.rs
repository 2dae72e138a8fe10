//! A slice of a corpus between two passes.

use serde::{Deserialize, Serialize};

use super::{Batch, Outcome};
use crate::clean::Page;
use crate::corpus::{Corpus, DocumentReader};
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
        let mut outcomes = self.open_outcomes(store)?;
        self.documents.scan(store, |shard_start, documents| {
            let mut originals = Vec::new();
            let mut bytes = 0;
            let mut first = 0;
            let mut frames = documents.frames().peekable();
            let mut ended_frames = Vec::new();
            let count = documents.iter().len();
            for (document, end) in documents.iter().zip(1..) {
                originals.push(document);
                bytes += document.text.len() + document.meta.len();
                let ended = frames.next_if(|frame| frame.documents().end == end);
                // A batch waits for its frame's end, so that the frame can be copied as it is.
                let is_full = bytes >= BATCH_BYTES && (ended.is_some() || frames.peek().is_none());
                ended_frames.extend(
                    ended.and_then(|it| Some((it.documents().start.checked_sub(first)?, it))),
                );
                if is_full || originals.len() == MAX_BATCH_DOCUMENTS || end == count {
                    let mut batch = Batch::new(shard_start + first as u64, &originals);
                    batch.frames = std::mem::take(&mut ended_frames);
                    if let Some(outcomes) = &mut outcomes {
                        batch.outcomes = outcomes.read()?;
                    }
                    visit(shard_start, batch)?;
                    first = end;
                    originals.clear();
                    bytes = 0;
                }
            }
            Ok(())
        })
    }

    fn open_outcomes(&self, store: &Store) -> Result<Option<FrameReader<Vec<Outcome>>>> {
        self.outcomes.as_ref().map(|blob| FrameReader::open(store, blob)).transpose()
    }

    /// Returns a reader for a stage that needs only some of the documents.
    pub fn reader<'a>(&'a self, store: &'a Store) -> Result<PageReader<'a>> {
        Ok(PageReader {
            documents: DocumentReader::new(store, &self.documents),
            frames: self.open_outcomes(store)?,
            outcomes: Vec::new(),
            start: self.documents.shards().next().map_or(0, |(start, _)| start),
        })
    }
}

pub struct PageReader<'a> {
    documents: DocumentReader<'a>,
    frames: Option<FrameReader<Vec<Outcome>>>,
    /// Holds the outcomes of the batch that begins at the position `start`.
    outcomes: Vec<Outcome>,
    start: u64,
}

impl PageReader<'_> {
    /// Calls `visit` with the document at `position`, unless it was removed. Positions must rise
    /// from call to call.
    pub fn visit(&mut self, position: u64, visit: impl FnOnce(Page) -> Result<()>) -> Result<()> {
        let original = [self.documents.get(position)?];
        let mut batch = Batch::new(position, &original);
        if let Some(frames) = &mut self.frames {
            while position >= self.start + self.outcomes.len() as u64 {
                self.start += self.outcomes.len() as u64;
                self.outcomes = frames.read()?;
            }
            let outcome = &mut self.outcomes[(position - self.start) as usize];
            batch.outcomes[0] = std::mem::take(outcome);
        }
        batch.page(0).map_or(Ok(()), visit)
    }

    /// Reads the rest of the outcomes, since their file's checksum is tested at its end.
    pub fn finish(self) -> Result<()> {
        self.frames.into_iter().flatten().try_for_each(|frame| frame.map(drop))
    }
}
