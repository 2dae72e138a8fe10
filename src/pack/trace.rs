//! The way back from a row of a dataset to the documents in it. These files stay on the server.
//!
//! A piece is known by where it began among the encoded ids. Each split has a file that lists its
//! pieces, and one with a zero and then each row's end in that list. A file of documents has blocks
//! of JSON, and then the first id and the offset of each block, and the offset of their end.
//! Numbers are little-endian u64s.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

use serde::{Deserialize, Serialize};

use super::{Piece, Split};
use crate::error::Result;
use crate::store::{Blob, BlobWriter, NewObject, ObjectId, Store, damaged};

const INDEX_FILE: &str = "trace.json";
const DOCUMENTS_PER_BLOCK: usize = 64;

/// Holds a document's number of ids, its source's index, its position and its id.
type TracedDocument = (u32, u32, u64, String);

/// The document that a piece is from.
pub struct Origin {
    pub source: String,
    pub position: u64,
    pub id: String,
}

/// Describes the documents of one file of ids.
#[derive(Clone, Serialize, Deserialize)]
pub struct DocumentsFile {
    blob: Blob,
    blocks: u64,
    ids: u64,
}

pub struct DocumentsWriter {
    file: BlobWriter,
    block: Vec<u8>,
    documents: usize,
    table: Vec<u64>,
    ids: u64,
    written: u64,
}

impl DocumentsWriter {
    pub fn new(file: BlobWriter) -> Self {
        Self { file, block: Vec::new(), documents: 0, table: Vec::new(), ids: 0, written: 0 }
    }

    /// Adds the next document, which has `length` ids.
    pub fn add(&mut self, length: u32, source: u32, position: u64, id: &str) -> Result<()> {
        if self.documents.is_multiple_of(DOCUMENTS_PER_BLOCK) {
            self.close_block()?;
            self.table.extend([self.ids, self.written]);
        }
        serde_json::to_writer(&mut self.block, &(length, source, position, id))?;
        self.documents += 1;
        self.ids += u64::from(length);
        Ok(())
    }

    fn close_block(&mut self) -> Result<()> {
        self.file.write_all(&self.block)?;
        self.written += self.block.len() as u64;
        self.block.clear();
        Ok(())
    }

    pub fn finish(mut self) -> Result<DocumentsFile> {
        self.close_block()?;
        let blocks = self.table.len() as u64 / 2;
        let numbers = self.table.into_iter().chain([self.ids, self.written]);
        let table: Vec<u8> = numbers.flat_map(u64::to_le_bytes).collect();
        Ok(DocumentsFile { blob: self.file.finish_with(&[&table])?, blocks, ids: self.ids })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct RowsFile {
    ends: Blob,
    pieces: Blob,
}

pub struct RowsWriter {
    /// A file's checksum is slow on a few bytes at a time, so these have buffers of their own.
    ends: BufWriter<BlobWriter>,
    pieces: BufWriter<BlobWriter>,
    count: u64,
}

impl RowsWriter {
    pub fn new(ends: BlobWriter, pieces: BlobWriter) -> Result<Self> {
        let mut writer =
            Self { ends: BufWriter::new(ends), pieces: BufWriter::new(pieces), count: 0 };
        writer.add(&[]).map(|()| writer)
    }

    pub fn add(&mut self, row: &[Piece]) -> Result<()> {
        row.iter().try_for_each(|piece| self.pieces.write_all(&piece.start.to_le_bytes()))?;
        self.count += row.len() as u64;
        Ok(self.ends.write_all(&self.count.to_le_bytes())?)
    }

    pub fn finish(self) -> Result<RowsFile> {
        let finish =
            |file: BufWriter<BlobWriter>| file.into_inner().map_err(io::Error::from)?.finish();
        Ok(RowsFile { ends: finish(self.ends)?, pieces: finish(self.pieces)? })
    }
}

#[derive(Serialize, Deserialize)]
pub struct Trace {
    pub sources: Vec<String>,
    /// They are in the order of the encoded ids.
    pub documents: Vec<DocumentsFile>,
    pub rows: BTreeMap<Split, RowsFile>,
}

impl Trace {
    pub fn write(mut self, object: &mut NewObject) -> Result<()> {
        for (index, file) in self.documents.iter_mut().enumerate() {
            file.blob = object.link(&format!("trace/documents-{index:06}"), &file.blob)?;
        }
        for (split, file) in &mut self.rows {
            file.ends = object.link(&format!("trace/{}-rows", split.as_str()), &file.ends)?;
            file.pieces = object.link(&format!("trace/{}-pieces", split.as_str()), &file.pieces)?;
        }
        object.write_json(INDEX_FILE, &self).map(drop)
    }

    /// Returns the origin of each piece of each of the `rows`, unless the dataset is of format
    /// version 1.
    pub fn origins(
        store: &Store,
        object: &ObjectId,
        split: Split,
        rows: Range<u64>,
    ) -> Result<Option<Vec<Vec<Origin>>>> {
        if !store.path(&object.path(INDEX_FILE)).try_exists()? {
            return Ok(None);
        }
        let trace: Self = store.read_json(&object.path(INDEX_FILE))?;
        let of_split = &trace.rows[&split];
        let ends = OpenFile::open(store, object, &of_split.ends)?;
        let pieces = OpenFile::open(store, object, &of_split.pieces)?;
        let mut finder = Finder { store, object, trace: &trace, opened: HashMap::new() };
        let of_row = |row: u64| {
            let ends = ends.numbers(8 * row..8 * row + 16)?;
            pieces
                .numbers(ends[0].saturating_mul(8)..ends[1].saturating_mul(8))?
                .into_iter()
                .map(|start| finder.find(start))
                .collect()
        };
        rows.map(of_row).collect::<Result<_>>().map(Some)
    }
}

struct OpenFile {
    file: File,
    blob: Blob,
}

impl OpenFile {
    fn open(store: &Store, object: &ObjectId, blob: &Blob) -> Result<Self> {
        let blob = blob.clone().within(object);
        Ok(Self { file: store.open_sized(&blob.path, blob.bytes)?, blob })
    }

    fn bytes(&self, range: Range<u64>) -> Result<Vec<u8>> {
        if range.start > range.end || range.end > self.blob.bytes {
            return Err(self.blob.mismatch());
        }
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.file.read_exact_at(&mut bytes, range.start)?;
        Ok(bytes)
    }

    fn numbers(&self, range: Range<u64>) -> Result<Vec<u64>> {
        Ok(self.bytes(range)?.as_chunks().0.iter().copied().map(u64::from_le_bytes).collect())
    }
}

struct Finder<'a> {
    store: &'a Store,
    object: &'a ObjectId,
    trace: &'a Trace,
    /// Holds each file of documents that has been needed, and its table of blocks.
    opened: HashMap<usize, (OpenFile, Vec<u64>)>,
}

impl Finder<'_> {
    /// Finds the document that has the id at `start`.
    fn find(&mut self, mut start: u64) -> Result<Origin> {
        let lost = || damaged(&self.object.path(INDEX_FILE), "does not lead to a document");
        let has_it =
            |file: &DocumentsFile| start.checked_sub(file.ids).map(|rest| start = rest).is_none();
        let index = self.trace.documents.iter().position(has_it).ok_or_else(lost)?;
        if !self.opened.contains_key(&index) {
            let DocumentsFile { blob, blocks, .. } = &self.trace.documents[index];
            let file = OpenFile::open(self.store, self.object, blob)?;
            let table = file.numbers(blob.bytes - 16 * (blocks + 1)..blob.bytes)?;
            self.opened.insert(index, (file, table));
        }
        let (file, table) = &self.opened[&index];
        let blocks = table.as_chunks::<2>().0;
        let next =
            blocks.partition_point(|[first_id, _]| *first_id <= start).clamp(1, blocks.len() - 1);
        let [mut end, offset] = blocks[next - 1];
        let block = file.bytes(offset..blocks[next][1])?;
        for document in serde_json::Deserializer::from_slice(&block).into_iter::<TracedDocument>() {
            let (length, source, position, id) = document?;
            end += u64::from(length);
            if end > start {
                let source = self.trace.sources.get(source as usize).ok_or_else(lost)?.clone();
                return Ok(Origin { source, position, id });
            }
        }
        Err(lost())
    }
}
