//! One shard's worth of a file: its documents, and notes on the records that gave none.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{ReadOptions, refusal};
use crate::corpus::{Document, LONGEST_DOCUMENT, ShardBuilder};
use crate::error::Result;

const MOST_EXAMPLES: usize = 100;

/// The records of a file that did not become documents.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Skipped {
    pub count: u64,
    /// The first hundred.
    pub examples: Vec<SkippedLine>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct SkippedLine {
    /// Counted from 1.
    pub line: u64,
    pub reason: String,
}

/// What there is to tell the caller about a stretch of the file.
#[derive(Default)]
pub struct Notes {
    skipped: Skipped,
    /// How many records had their text in each field.
    pub text_fields: BTreeMap<&'static str, u64>,
    /// Records that had the id field that the caller named.
    pub named_ids: u64,
    /// Records in which something invalid became U+FFFD or null.
    pub mended: u64,
}

impl Notes {
    /// Adds the notes on the stretch that follows.
    pub fn append(&mut self, later: Notes) {
        self.skipped.count += later.skipped.count;
        self.skipped.examples.extend(later.skipped.examples);
        self.skipped.examples.truncate(MOST_EXAMPLES);
        later
            .text_fields
            .into_iter()
            .for_each(|(field, n)| *self.text_fields.entry(field).or_default() += n);
        self.named_ids += later.named_ids;
        self.mended += later.mended;
    }

    pub fn skipped(&self) -> u64 {
        self.skipped.count
    }

    /// Refuses the file, or gives its skipped records and warnings.
    pub fn conclude(self, documents: u64, options: &ReadOptions) -> Result<(Skipped, Vec<String>)> {
        if let Some(SkippedLine { line, reason }) = self.skipped.examples.first() {
            let count = self.skipped.count;
            if options.strict {
                return Err(refusal(format!(
                    "`strict` is set, and line {line} is unreadable: {reason}."
                )));
            }
            if count > documents {
                let records = count + documents;
                return Err(refusal(format!(
                    "{count} of its {records} records are unreadable. The first is on line {line}: {reason}."
                )));
            }
        }
        let mut warnings = Vec::new();
        if documents == 0 {
            warnings.push("The file holds no documents.".to_owned());
        }
        if self.text_fields.len() > 1 {
            let fields = self
                .text_fields
                .iter()
                .map(|(field, count)| format!("`{field}` ({count})"))
                .join(", ");
            warnings.push(format!("Records had their text in different fields: {fields}. Set `text_field` to read only one."));
        }
        if let Some(field) = options.id_field.as_ref().filter(|_| self.named_ids < documents) {
            let lacking = documents - self.named_ids;
            warnings.push(format!(
                "{lacking} of {documents} documents have no id in `{field}`, and got `file:line`."
            ));
        }
        if self.mended > 0 {
            warnings.push(format!(
                "In {} of {documents} documents, an invalid character became U+FFFD, or NaN or Infinity became null.",
                self.mended
            ));
        }
        Ok((self.skipped, warnings))
    }
}

pub struct Batch<'a> {
    pub file: &'a str,
    pub options: &'a ReadOptions,
    pub shard: ShardBuilder,
    pub notes: Notes,
}

impl Batch<'_> {
    /// Keeps the record on `line`, or says why it cannot be kept.
    pub fn keep(
        &mut self,
        line: u64,
        id: Option<String>,
        text: &str,
        meta: &str,
    ) -> Result<(), String> {
        if text.len() > LONGEST_DOCUMENT {
            return Err(format!("its text is {} bytes long, and the limit is 64 MiB", text.len()));
        }
        let id = id.unwrap_or_else(|| format!("{}:{line}", self.file));
        self.shard.push(Document { id: &id, text, meta });
        Ok(())
    }

    pub fn skip(&mut self, line: u64, reason: String) {
        let skipped = &mut self.notes.skipped;
        skipped.count += 1;
        if skipped.examples.len() < MOST_EXAMPLES {
            skipped.examples.push(SkippedLine { line, reason });
        }
    }
}
