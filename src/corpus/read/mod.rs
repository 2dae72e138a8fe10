//! Turns a caller's file into shards. A bad record costs that record, and is counted.

mod batch;
mod decompress;
mod jsonl;
mod lenient;
mod options;
mod record;
mod writer;

use std::io::{self, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;

pub use batch::{Skipped, SkippedLine};
pub use options::{Format, ReadOptions};

use super::{Corpus, Totals};
use crate::error::{Code, Error, Result};
use crate::store::{Digesting, FileEntry, NewObject, ObjectId, Store};

/// A file that was read whole and is durable, but is not yet part of any corpus.
pub struct Ingested {
    pub object: ObjectId,
    /// The bytes as they were sent.
    pub file: FileEntry,
    pub totals: Totals,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
}

/// Reads the file `name` from `input`, parsing on `threads` threads. On an error nothing is stored.
pub fn ingest(
    store: &Store,
    name: &str,
    input: impl Read,
    options: &ReadOptions,
    threads: usize,
) -> Result<Ingested> {
    let encoding = options.encoding()?;
    let mut object = NewObject::create(store)?;
    let mut input = Digesting::new(input);
    let text = DecodeReaderBytesBuilder::new()
        .encoding(encoding)
        .bom_override(true)
        .strip_bom(true)
        .utf8_passthru(true)
        .build(decompress::open(&mut input).map_err(unreadable)?);

    let (shards, notes) =
        writer::write_shards(&object, name, options, threads, |sink| jsonl::read(text, sink))?;
    let totals = Corpus::write_index(&mut object, &shards)?;
    let (skipped, warnings) = notes.conclude(totals.documents, options)?;
    Ok(Ingested { object: object.finish()?, file: input.finish(name).1, totals, skipped, warnings })
}

/// Blames the file for an error in reading it, unless the error already has a code.
fn unreadable(error: io::Error) -> Error {
    error
        .downcast()
        .unwrap_or_else(|error| refusal(format!("It is damaged or cut short: {error}.")))
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Code::UnreadableFile.error(format!("The file was refused, and nothing was stored. {cause}"))
}
