//! Decompresses a shard, or one frame of it.

use std::ops::Range;

use zstd::bulk::Decompressor;

use super::documents::{bounds, has_cells};
use super::frames::{Frame, HAS_CELLS, LENGTH_BYTES, OpenShard, PLAIN_MAGIC, parse_header};
use super::{Documents, Shard};
use crate::corpus::{Document, Fields, quoted};
use crate::error::Result;
use crate::store::Store;

/// Holds the documents that were read last. Reusing it saves a page fault for every 4 KiB.
#[derive(Default)]
pub struct ShardBuffer {
    file: Vec<u8>,
    frames: Vec<Frame>,
    plain: Plain,
    /// The documents are copied to this when they gain a field.
    spare: Plain,
    decompressor: Option<Decompressor<'static>>,
}

#[derive(Default)]
struct Plain {
    /// Holds where each id, text and metadata ends in `body`.
    ends: Vec<u32>,
    /// It may be longer than the documents, so that it need not be zeroed for each shard.
    body: Vec<u8>,
}

impl Plain {
    fn used_bytes(&self) -> usize {
        self.ends.last().map_or(0, |end| end & !HAS_CELLS) as usize
    }

    fn get(&self, index: usize) -> Option<Document<'_>> {
        let [start, id_end, text_end, end] = bounds(&self.ends, index);
        let field = |range: Range<usize>| simdutf8::basic::from_utf8(self.body.get(range)?).ok();
        Some(Document {
            id: field(start..id_end)?,
            text: field(id_end..text_end)?,
            meta: field(text_end..end)?,
            has_cells: has_cells(&self.ends, index),
        })
    }

    /// Appends the documents of a frame.
    fn append(&mut self, zstd: &mut Decompressor, frame: &Frame, bytes: &[u8]) -> Option<()> {
        let start = self.used_bytes();
        let end = start + frame.plain_bytes;
        self.body.resize(self.body.len().max(end), 0);
        zstd.decompress_to_buffer(bytes, &mut self.body[start..end]).ok()?;
        let lengths_start = end.checked_sub(LENGTH_BYTES * frame.documents.len())?;
        let mut field_end = start as u32;
        for length in self.body[lengths_start..end].as_chunks().0 {
            let length = u32::from_le_bytes(*length);
            field_end += length & !HAS_CELLS;
            self.ends.push(field_end | length & HAS_CELLS);
        }
        (field_end as usize == lengths_start).then_some(())
    }

    /// Takes the documents from a file of format version 1, which `body` holds.
    fn parse_version_1(&mut self) -> Option<()> {
        let (count, rest) = self.body.strip_prefix(PLAIN_MAGIC)?.split_first_chunk()?;
        let table_bytes = u32::from_le_bytes(*count) as usize * LENGTH_BYTES;
        let (ends, body) = rest.split_at_checked(table_bytes)?;
        self.ends.extend(ends.as_chunks().0.iter().copied().map(u32::from_le_bytes));
        let header_bytes = self.body.len() - body.len();
        self.body.drain(..header_bytes);
        Some(())
    }
}

impl ShardBuffer {
    /// Reads all of `shard`.
    pub(super) fn load(&mut self, store: &Store, shard: &Shard) -> Result<()> {
        self.frames.clear();
        self.plain.ends.clear();
        let parsed = match shard.compression {
            None => {
                shard.blob.read_into(store, &mut self.plain.body)?;
                self.plain.parse_version_1()
            }
            Some(compression) => {
                shard.blob.read_into(store, &mut self.file)?;
                let missing = (shard.plain_bytes() as usize).saturating_sub(self.plain.body.len());
                self.plain.body.reserve_exact(missing);
                self.decompress_file(compression.header_bytes)
            }
        };
        parsed.ok_or_else(|| shard.blob.mismatch())?;
        self.label(shard)
    }

    fn decompress_file(&mut self, header_bytes: usize) -> Option<()> {
        self.frames = parse_header(self.file.get(..header_bytes)?)?;
        let zstd = self.decompressor.get_or_insert_default();
        self.frames.iter().try_for_each(|frame| {
            self.plain.append(zstd, frame, self.file.get(frame.in_file.clone())?)
        })
    }

    /// Reads the frame of `shard` that has the document at `index`. Returns the indexes of its
    /// documents.
    pub(super) fn load_frame(
        &mut self,
        shard: &Shard,
        frames: &OpenShard,
        index: usize,
    ) -> Result<Range<usize>> {
        self.frames.clear();
        self.plain.ends.clear();
        let frame = frames.read(index, &mut self.file)?;
        let zstd = self.decompressor.get_or_insert_default();
        self.plain.append(zstd, frame, &self.file).ok_or_else(|| shard.blob.mismatch())?;
        self.label(shard)?;
        Ok(frame.documents.clone())
    }

    /// Gives each document the shard's `source_corpus`, if it has one.
    fn label(&mut self, shard: &Shard) -> Result<()> {
        let Some(name) = &shard.source_corpus else { return Ok(()) };
        let Plain { ends, body } = &mut self.spare;
        ends.clear();
        body.clear();
        for index in 0..self.plain.ends.len() / 3 {
            let document = self.plain.get(index).ok_or_else(|| shard.blob.mismatch())?;
            let mut fields = Fields::parse(document.meta)?;
            fields.set_and_keep_old("source_corpus", quoted(name.as_str()));
            let cells = if document.has_cells { HAS_CELLS } else { 0 };
            let meta = fields.to_json();
            for (field, flags) in [(document.id, 0), (document.text, 0), (&meta, cells)] {
                body.extend_from_slice(field.as_bytes());
                ends.push(body.len() as u32 | flags);
            }
        }
        std::mem::swap(&mut self.plain, &mut self.spare);
        self.frames.clear();
        Ok(())
    }

    pub(super) fn documents(&self) -> Option<Documents<'_>> {
        let body = self.plain.body.get(..self.plain.used_bytes())?;
        Some(Documents {
            ends: &self.plain.ends,
            body: simdutf8::basic::from_utf8(body).ok()?,
            frames: &self.frames,
            file: &self.file,
        })
    }

    /// Returns one of the documents that were read, without checking the others.
    pub(super) fn document(&self, index: usize) -> Option<Document<'_>> {
        self.plain.get(index)
    }
}
