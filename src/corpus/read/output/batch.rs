//! One shard's worth of a file, as it is being parsed.

use std::borrow::Cow;
use std::sync::Arc;

use super::notes::{Notes, Remark, SkippedLine};
use crate::corpus::read::ReadOptions;
use crate::corpus::read::input::memory::FileMemory;
use crate::corpus::{Document, MAX_DOCUMENT_BYTES, ShardBuilder};

/// The file, or the member of an archive, that is being read.
pub struct InputFile {
    /// The file's name, and after it the member's path.
    pub name: String,
    pub member: Option<String>,
    /// How many archives it lies within.
    pub depth: usize,
}

pub struct Batch<'a> {
    pub file: Arc<InputFile>,
    pub options: &'a ReadOptions,
    pub memory: &'a FileMemory,
    pub shard: ShardBuilder,
    pub notes: Notes,
    /// Caps the shard's size. Past that it takes no more documents, and the file is refused.
    pub max_bytes: usize,
    /// The reader of tables sets this while it keeps a row.
    pub has_cells: bool,
}

/// Why a record cannot be a document, as a clause: "it is not a JSON object".
pub type Reason = String;

impl Batch<'_> {
    /// Runs `read` on the record at `line`, and counts the record if it fails.
    pub fn record(&mut self, line: u64, read: impl FnOnce(&mut Self) -> Result<(), Reason>) {
        if let Err(reason) = read(self) {
            self.skip(line, reason);
        }
    }

    pub fn keep(
        &mut self,
        line: u64,
        id: Option<String>,
        text: &str,
        meta: &str,
    ) -> Result<(), Reason> {
        if text.len() > MAX_DOCUMENT_BYTES {
            return Err(format!("its text is {} bytes long, and the limit is 64 MiB", text.len()));
        }
        // Converting from another encoding replaces what it cannot read.
        self.remark_if(
            self.options.foreign_encoding().is_some() && text.contains('\u{fffd}'),
            Remark::Repaired,
        );
        let id = id.unwrap_or_else(|| format!("{}:{line}", self.file.name));
        if self.options.extract {
            return self.keep_extracted(line, &id, text, meta);
        }
        self.push(&id, text, meta);
        Ok(())
    }

    pub(super) fn push(&mut self, id: &str, text: &str, meta: &str) {
        if self.shard.bytes() <= self.max_bytes {
            self.shard.push(Document { id, text, meta, has_cells: self.has_cells });
        }
    }

    pub fn skip(&mut self, line: u64, reason: Reason) {
        self.notes.unreadable.push(SkippedLine { member: self.file.member.clone(), line, reason });
    }

    /// Counts something that was never a record.
    pub fn pass_over(&mut self, line: u64, reason: Reason) {
        self.notes.passed_over.push(SkippedLine { member: self.file.member.clone(), line, reason });
    }

    /// Counts a record that is readable but is no document, by its kind.
    pub fn pass_over_kind(&mut self, line: u64, kind: &str, example: Option<Reason>) {
        match example {
            Some(reason) => self.pass_over(line, reason),
            None => self.notes.passed_over.count += 1,
        }
        self.notes.passed_over.count_kind(kind, 1);
    }

    pub fn remark_if(&mut self, holds: bool, remark: Remark) {
        if holds {
            *self.notes.remarks.entry(remark).or_default() += 1;
        }
    }
}

/// Returns `bytes` as text, or the reason that they are not UTF-8.
pub fn utf8(bytes: &[u8]) -> Result<&str, Reason> {
    simdutf8::compat::from_utf8(bytes).map_err(|error| not_utf8(bytes, error))
}

pub fn not_utf8(bytes: &[u8], error: simdutf8::compat::Utf8Error) -> Reason {
    let at = error.valid_up_to();
    format!(
        "byte {} (0x{:02x}) is not UTF-8; if the file has another encoding, name it with \
         `encoding`",
        at + 1,
        bytes[at]
    )
}

/// Decodes one value of a binary format, which may be in the encoding that the caller named.
pub fn decode<'a>(bytes: &'a [u8], options: &ReadOptions) -> Result<Cow<'a, str>, Reason> {
    options
        .foreign_encoding()
        .map_or_else(|| utf8(bytes).map(Cow::from), |encoding| Ok(encoding.decode(bytes).0))
}
