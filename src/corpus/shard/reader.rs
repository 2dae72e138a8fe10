//! Reads single documents by their position, and decompresses only the frames that hold them.

use std::ops::Range;

use super::frames::OpenShard;
use super::{Shard, ShardBuffer};
use crate::corpus::{Corpus, Document};
use crate::error::Result;
use crate::store::Store;

/// It is quickest if positions come in order.
pub struct DocumentReader<'a> {
    store: &'a Store,
    shards: Vec<(u64, &'a Shard)>,
    /// Holds the index of the compressed shard that is open.
    open: Option<(usize, OpenShard<'a>)>,
    buffer: ShardBuffer,
    /// Holds the index of the shard, and the positions, of the documents in `buffer`.
    loaded: (usize, Range<u64>),
}

impl<'a> DocumentReader<'a> {
    pub fn new(store: &'a Store, corpus: &'a Corpus) -> Self {
        let shards = corpus.shards().collect();
        Self { store, shards, open: None, buffer: ShardBuffer::default(), loaded: (0, 0..0) }
    }

    /// `position` must be in the corpus.
    pub fn get(&mut self, position: u64) -> Result<Document<'_>> {
        if !self.loaded.1.contains(&position) {
            self.loaded = (0, 0..0);
            self.loaded = self.load(position)?;
        }
        let (number, positions) = &self.loaded;
        let document = self.buffer.document((position - positions.start) as usize);
        document.ok_or_else(|| self.shards[*number].1.blob.mismatch())
    }

    fn load(&mut self, position: u64) -> Result<(usize, Range<u64>)> {
        let number = self.shards.partition_point(|(start, _)| *start <= position) - 1;
        let (start, shard) = self.shards[number];
        let Some(compression) = shard.compression else {
            self.buffer.load(self.store, shard)?;
            return Ok((number, start..start + shard.totals.documents));
        };
        let frames = match self.open.take() {
            Some((open, frames)) if open == number => frames,
            _ => OpenShard::open(self.store, &shard.blob, compression)?,
        };
        let indexes = self.buffer.load_frame(shard, &frames, (position - start) as usize)?;
        self.open = Some((number, frames));
        Ok((number, start + indexes.start as u64..start + indexes.end as u64))
    }
}
