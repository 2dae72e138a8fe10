//! The shard file: a few megabytes of documents, uncompressed so that any one can be sliced out.
//!
//! Layout, little-endian: `CMSHARD1`; a u32 count of documents; three u32s for each, which say
//! where its id, text and metadata end in the body; then the body, which is all of those in UTF-8.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{Document, Fingerprint};
use crate::error::Result;
use crate::store::{Blob, BlobWriter, Store, damaged};

const MAGIC: &[u8; 8] = b"CMSHARD1";

/// The size at which a shard is closed. Its last document may take it past that.
pub const SHARD_BYTES: usize = 4 << 20;

/// What a run of documents adds up to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub documents: u64,
    pub text_bytes: u64,
    pub fingerprint: Fingerprint,
}

/// Sums the totals of several runs, one after another.
impl std::iter::Sum for Totals {
    fn sum<I: Iterator<Item = Self>>(runs: I) -> Self {
        runs.fold(Self::default(), |so_far, run| Self {
            documents: so_far.documents + run.documents,
            text_bytes: so_far.text_bytes + run.text_bytes,
            fingerprint: so_far.fingerprint.then(run.fingerprint, run.documents),
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Shard {
    pub blob: Blob,
    pub totals: Totals,
}

impl Shard {
    pub fn file_name(index: usize) -> String {
        format!("{index:06}.shard")
    }

    /// Reads and checks the shard. Its documents borrow `buffer`.
    pub fn read<'a>(&self, store: &Store, buffer: &'a mut Vec<u8>) -> Result<Documents<'a>> {
        self.blob.read_into(store, buffer)?;
        Documents::parse(buffer).ok_or_else(|| damaged(&self.blob.path, "is not a shard"))
    }
}

#[derive(Clone, Copy)]
pub struct Documents<'a> {
    ends: &'a [[u8; 4]],
    body: &'a str,
}

impl<'a> Documents<'a> {
    fn parse(file: &'a [u8]) -> Option<Self> {
        let (count, rest) = file.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (ends, body) = rest.split_at_checked(u32::from_le_bytes(*count) as usize * 12)?;
        Some(Self { ends: ends.as_chunks().0, body: simdutf8::basic::from_utf8(body).ok()? })
    }

    pub fn get(&self, index: usize) -> Document<'a> {
        let end = |field: usize| u32::from_le_bytes(self.ends[field]) as usize;
        let field = |field: usize| &self.body[field.checked_sub(1).map_or(0, end)..end(field)];
        Document { id: field(3 * index), text: field(3 * index + 1), meta: field(3 * index + 2) }
    }

    pub fn text_bytes(self) -> u64 {
        self.iter().map(|document| document.text.len() as u64).sum()
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Document<'a>> {
        (0..self.ends.len() / 3).map(move |index| self.get(index))
    }
}

#[derive(Default)]
pub struct ShardBuilder {
    ends: Vec<u8>,
    body: String,
    totals: Totals,
}

impl ShardBuilder {
    pub fn push(&mut self, document: Document) {
        for field in [document.id, document.text, document.meta] {
            self.body.push_str(field);
            let end = u32::try_from(self.body.len()).expect("shards are closed long before 4 GiB");
            self.ends.extend(end.to_le_bytes());
        }
        self.totals.documents += 1;
        self.totals.text_bytes += document.text.len() as u64;
        self.totals.fingerprint.push(document);
    }

    pub fn totals(&self) -> Totals {
        self.totals
    }

    pub fn bytes(&self) -> usize {
        self.ends.len() + self.body.len()
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        out.write_all(MAGIC)?;
        out.write_all(&(self.totals.documents as u32).to_le_bytes())?;
        out.write_all(&self.ends)?;
        out.write_all(self.body.as_bytes())
    }

    /// Writes the documents to `file`, and empties the builder.
    pub fn close(&mut self, mut file: BlobWriter) -> Result<Shard> {
        self.write(&mut file)?;
        let shard = Shard { blob: file.finish()?, totals: self.totals };
        self.clear();
        Ok(shard)
    }

    /// Empties the builder, and keeps the memory that a usual shard needs.
    pub fn clear(&mut self) {
        self.ends.clear();
        self.body.clear();
        self.body.shrink_to(2 * SHARD_BYTES);
        self.totals = Totals::default();
    }
}
