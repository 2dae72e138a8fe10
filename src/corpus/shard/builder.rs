//! Compresses documents into a shard.

use std::io::Cursor;

use xxhash_rust::xxh3::xxh3_64;
use zstd::bulk::Compressor;
use zstd::zstd_safe::{CParameter, compress_bound};

use super::frames::{CompressedFrame, HAS_CELLS, LENGTH_BYTES, MAGIC, PLAIN_MAGIC, write_entry};
use super::{Compression, SHARD_BYTES, Shard, Totals};
use crate::corpus::Document;
use crate::error::Result;
use crate::store::{Blob, BlobWriter};

/// A frame is closed at this size. Larger ones compress little better. They would make one document
/// slower to read, and fewer of them would come through cleaning unchanged.
const FRAME_BYTES: usize = 32 << 10;
const ZSTD_LEVEL: i32 = 1;
/// Beside zstd's own choice of 6, this is a fifth faster both ways, and takes 3% more space.
const MIN_MATCH_BYTES: u32 = 7;

#[derive(Default)]
pub struct ShardBuilder {
    table: Vec<u8>,
    compressed: Vec<u8>,
    /// These two hold the frame that is still open.
    body: Vec<u8>,
    lengths: Vec<u8>,
    plain_bytes: usize,
    totals: Totals,
    compressor: Option<Compressor<'static>>,
}

impl ShardBuilder {
    pub fn push(&mut self, document: Document) {
        let cells = if document.has_cells { HAS_CELLS } else { 0 };
        for (field, flags) in [(document.id, 0), (document.text, 0), (document.meta, cells)] {
            self.body.extend_from_slice(field.as_bytes());
            self.lengths.extend((field.len() as u32 | flags).to_le_bytes());
        }
        self.count(document);
        if self.body.len() + self.lengths.len() >= FRAME_BYTES {
            self.close_frame();
        }
    }

    /// Adds `documents`, which must be just those of `stored`.
    pub fn push_frame(&mut self, stored: CompressedFrame, documents: &[Document]) {
        let CompressedFrame { frame, bytes } = stored;
        assert_eq!(documents.len(), frame.documents.len());
        self.close_frame();
        documents.iter().for_each(|document| self.count(*document));
        write_entry(&mut self.table, [bytes.len(), frame.plain_bytes, documents.len()], frame.xxh3);
        self.compressed.extend_from_slice(bytes);
    }

    fn count(&mut self, document: Document) {
        let Document { id, text, meta, .. } = document;
        self.plain_bytes += id.len() + text.len() + meta.len() + LENGTH_BYTES;
        self.totals.documents += 1;
        self.totals.text_bytes += text.len() as u64;
        self.totals.fingerprint.push(document);
    }

    fn close_frame(&mut self) {
        if self.lengths.is_empty() {
            return;
        }
        let documents = self.lengths.len() / LENGTH_BYTES;
        self.body.append(&mut self.lengths);
        let compressor = self.compressor.get_or_insert_with(|| {
            let mut compressor = Compressor::new(ZSTD_LEVEL).expect("the level is valid");
            compressor.set_parameter(CParameter::MinMatch(MIN_MATCH_BYTES)).expect("it is valid");
            compressor
        });
        let start = self.compressed.len();
        self.compressed.reserve(compress_bound(self.body.len()));
        let mut out = Cursor::new(&mut self.compressed);
        out.set_position(start as u64);
        let bytes = compressor.compress_to_buffer(&self.body, &mut out).expect("there is room");
        let xxh3 = xxh3_64(&self.compressed[start..]);
        write_entry(&mut self.table, [bytes, self.body.len(), documents], xxh3);
        self.body.clear();
        self.body.shrink_to(SHARD_BYTES);
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// Returns the size of the documents before compression.
    pub fn bytes(&self) -> usize {
        self.plain_bytes
    }

    /// Has `store` write the file, which it is given in two parts. Empties the builder.
    pub fn close_with(&mut self, store: impl FnOnce([&[u8]; 2]) -> Result<Blob>) -> Result<Shard> {
        self.close_frame();
        let header = [&MAGIC[..], &self.table].concat();
        let compression = Compression {
            plain_bytes: (PLAIN_MAGIC.len() + size_of::<u32>() + self.plain_bytes) as u64,
            header_bytes: header.len(),
            header_xxh3: xxh3_64(&header),
        };
        let blob = store([&header, &self.compressed]);
        let totals = self.totals;
        self.clear();
        Ok(Shard { blob: blob?, totals, compression: Some(compression), source_corpus: None })
    }

    /// Writes the documents to `file`, and empties the builder.
    pub fn close(&mut self, file: BlobWriter) -> Result<Shard> {
        self.close_with(|parts| file.finish_with(&parts))
    }

    /// Empties the builder, and keeps the memory that a usual shard needs.
    pub fn clear(&mut self) {
        self.table.clear();
        self.compressed.clear();
        self.compressed.shrink_to(SHARD_BYTES);
        self.body.clear();
        self.lengths.clear();
        self.plain_bytes = 0;
        self.totals = Totals::default();
    }
}
