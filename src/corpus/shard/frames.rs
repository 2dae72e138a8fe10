//! The format of a shard's file. Numbers are little-endian.
//!
//! A file begins with `CMSHARD2` and a table, and then has zstd frames of whole documents. For each
//! frame the table has three u32s, which are its size, its size uncompressed and its number of
//! documents, and then its XXH3. A frame holds each document's id, text and metadata in UTF-8, and
//! then a u32 for the length of each. The highest bit of the third is set if the document has
//! cells.
//!
//! Format version 1 is not compressed. It has `CMSHARD1`, a u32 count of documents, three such u32s
//! for each, which are ends and not lengths, and then the ids, texts and metadata.

use std::fs::File;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::error::Result;
use crate::store::{Blob, Store};

pub const MAGIC: &[u8; 8] = b"CMSHARD2";
pub const PLAIN_MAGIC: &[u8; 8] = b"CMSHARD1";
pub const HAS_CELLS: u32 = 1 << 31;
/// Each document has this many bytes of lengths.
pub const LENGTH_BYTES: usize = 12;
const ENTRY_BYTES: usize = 20;

/// Holds what a reader must know before it opens a compressed shard.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Compression {
    /// It is the size that the shard would have in format version 1.
    pub(super) plain_bytes: u64,
    /// These two cover the magic bytes and the table.
    pub(super) header_bytes: usize,
    pub(super) header_xxh3: u64,
}

/// An entry of the table.
#[derive(Clone)]
pub struct Frame {
    /// Holds the indexes in the shard of the frame's documents.
    pub documents: Range<usize>,
    pub(super) in_file: Range<usize>,
    pub(super) plain_bytes: usize,
    pub(super) xxh3: u64,
}

/// A frame as it is stored, which can go into another shard without being compressed again.
#[derive(Clone, Copy)]
pub struct CompressedFrame<'a> {
    pub(super) frame: &'a Frame,
    pub(super) bytes: &'a [u8],
}

impl CompressedFrame<'_> {
    pub fn documents(&self) -> Range<usize> {
        self.frame.documents.clone()
    }

    pub fn plain_bytes(&self) -> usize {
        self.frame.plain_bytes
    }
}

pub fn write_entry(table: &mut Vec<u8>, sizes: [usize; 3], xxh3: u64) {
    for size in sizes {
        let size = i32::try_from(size).expect("shards are closed long before 2 GiB");
        table.extend(size.to_le_bytes());
    }
    table.extend(xxh3.to_le_bytes());
}

pub fn parse_header(header: &[u8]) -> Option<Vec<Frame>> {
    let mut documents = 0..0;
    let mut in_file = 0..header.len();
    let parse = |entry: &[u8; ENTRY_BYTES]| {
        let (sizes, xxh3) = entry.split_last_chunk()?;
        let size = |index: usize| u32::from_le_bytes(sizes.as_chunks().0[index]) as usize;
        in_file = in_file.end..in_file.end + size(0);
        documents = documents.end..documents.end + size(2);
        Some(Frame {
            documents: documents.clone(),
            in_file: in_file.clone(),
            plain_bytes: size(1),
            xxh3: u64::from_le_bytes(*xxh3),
        })
    };
    header.strip_prefix(MAGIC)?.as_chunks().0.iter().map(parse).collect()
}

/// Reads and checks single frames of one shard.
pub struct OpenShard<'a> {
    blob: &'a Blob,
    file: File,
    frames: Vec<Frame>,
}

impl<'a> OpenShard<'a> {
    pub fn open(store: &Store, blob: &'a Blob, compression: Compression) -> Result<Self> {
        let file = store.open_file(&blob.path)?;
        let mut header = Vec::new();
        blob.read_range(&file, 0..compression.header_bytes, &mut header)?;
        let frames = (xxh3_64(&header) == compression.header_xxh3).then(|| parse_header(&header));
        Ok(Self { blob, file, frames: frames.flatten().ok_or_else(|| blob.mismatch())? })
    }

    /// Puts the frame that has the document at `index` in `bytes`.
    pub(super) fn read(&self, index: usize, bytes: &mut Vec<u8>) -> Result<&Frame> {
        let number = self.frames.partition_point(|frame| frame.documents.end <= index);
        let frame = self.frames.get(number).ok_or_else(|| self.blob.mismatch())?;
        self.blob.read_range(&self.file, frame.in_file.clone(), bytes)?;
        if xxh3_64(bytes) == frame.xxh3 { Ok(frame) } else { Err(self.blob.mismatch()) }
    }
}
