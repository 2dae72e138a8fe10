//! The shard file: a few megabytes of documents, uncompressed so that any one can be sliced out.
//!
//! Layout, little-endian: `CMSHARD1`; a u32 count of documents; three u32s for each, which say
//! where its id, text and metadata end in the body; then the body, which is all of those in UTF-8.
//! The highest bit of the third u32 is set for a document that has cells.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{Document, Fields, Fingerprint, quoted};
use crate::error::Result;
use crate::name::Name;
use crate::store::{Blob, BlobWriter, Store, damaged};

const MAGIC: &[u8; 8] = b"CMSHARD1";
const HAS_CELLS: u32 = 1 << 31;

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
    /// Its documents are read with this name in the field `source_corpus`. No stored index has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_corpus: Option<Name>,
}

impl Shard {
    pub fn file_name(index: usize) -> String {
        format!("{index:06}.shard")
    }

    /// Reads and checks the shard. Its documents borrow `buffer`.
    pub fn read<'a>(&self, store: &Store, buffer: &'a mut Vec<u8>) -> Result<Documents<'a>> {
        self.blob.read_into(store, buffer)?;
        let not_a_shard = || damaged(&self.blob.path, "is not a shard");
        if let Some(name) = &self.source_corpus {
            let mut labelled = ShardBuilder::default();
            labelled.body.reserve(buffer.len());
            for document in Documents::parse(buffer).ok_or_else(not_a_shard)?.iter() {
                let mut fields = Fields::parse(document.meta)?;
                fields.set_and_keep_old("source_corpus", quoted(name.as_str()));
                labelled.append(Document { meta: &fields.to_json(), ..document });
            }
            buffer.clear();
            labelled.write(buffer)?;
        }
        Documents::parse(buffer).ok_or_else(not_a_shard)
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
        let word = |field: usize| u32::from_le_bytes(self.ends[field]);
        let end = |field: usize| (word(field) & !HAS_CELLS) as usize;
        let field = |field: usize| &self.body[field.checked_sub(1).map_or(0, end)..end(field)];
        Document {
            id: field(3 * index),
            text: field(3 * index + 1),
            meta: field(3 * index + 2),
            has_cells: word(3 * index + 2) & HAS_CELLS != 0,
        }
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
        self.append(document);
        self.totals.fingerprint.push(document);
    }

    fn append(&mut self, document: Document) {
        let cells = if document.has_cells { HAS_CELLS } else { 0 };
        for (field, flags) in [(document.id, 0), (document.text, 0), (document.meta, cells)] {
            self.body.push_str(field);
            let end = i32::try_from(self.body.len()).expect("shards are closed long before 2 GiB");
            self.ends.extend((end as u32 | flags).to_le_bytes());
        }
        self.totals.documents += 1;
        self.totals.text_bytes += document.text.len() as u64;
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
        let shard = Shard { blob: file.finish()?, totals: self.totals, source_corpus: None };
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
