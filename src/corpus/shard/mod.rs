//! A shard is a file with a few megabytes of documents. `frames` describes its format.

mod buffer;
mod builder;
mod documents;
mod frames;
mod reader;
mod signatures;

use serde::{Deserialize, Serialize};

pub use buffer::ShardBuffer;
pub use builder::ShardBuilder;
pub use documents::Documents;
pub use frames::{CompressedFrame, Compression};
pub use reader::DocumentReader;
pub use signatures::{SignatureFiles, SignatureWriter};

use super::Fingerprint;
use crate::error::Result;
use crate::name::Name;
use crate::store::{Blob, Store};

/// The size, before compression, at which a shard is closed. Its last document may take it past
/// that.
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
    /// A shard of format version 1 has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub compression: Option<Compression>,
    /// Its documents are read with this name in the field `source_corpus`. No stored index has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_corpus: Option<Name>,
}

impl Shard {
    pub fn file_name(index: usize) -> String {
        format!("{index:06}.shard")
    }

    /// Returns the size without compression. Tasks and memory go by this, so that they are the same
    /// for both formats.
    pub fn plain_bytes(&self) -> u64 {
        self.compression.map_or(self.blob.bytes, |compression| compression.plain_bytes)
    }

    /// Reads and checks the shard. Its documents borrow `buffer`.
    pub fn read<'a>(&self, store: &Store, buffer: &'a mut ShardBuffer) -> Result<Documents<'a>> {
        buffer.load(store, self)?;
        buffer.documents().ok_or_else(|| self.blob.mismatch())
    }
}

#[cfg(test)]
mod tests;
