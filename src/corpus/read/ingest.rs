//! Reads one file from its first byte to its last, and reports how that went.

use std::io::Read;

use serde::{Deserialize, Serialize};

use super::input::limits::{Count, Meter};
use super::input::memory::FileMemory;
use super::output::notes::Notes;
use super::output::sink::{Detected, ReadAnyFormat, write_shards};
use super::refusal::refusal;
use super::{Destination, Format, Part, ReadOptions, Skipped, dispatch};
use crate::corpus::Shard;
use crate::error::{Code, Error, Result};
use crate::store::Digesting;

/// What was sent, and how reading it went.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileReport {
    pub sha256: String,
    pub bytes: u64,
    pub format: Format,
    pub options: ReadOptions,
    pub skipped: Skipped,
    pub warnings: Vec<String>,
}

/// A file that was read.
pub type Ingested = (Vec<Shard>, FileReport);

/// Reads the file `name` from `input` into shards. After an error, those that were written are the
/// caller's to drop.
pub fn ingest(
    name: &str,
    input: impl Read,
    options: &ReadOptions,
    destination: &Destination,
) -> Result<Ingested> {
    ingest_if_text(name, input, options, destination)?
        .map_err(|what| refused(name, refusal(format!("It is {what}."))))
}

/// Does the same as [`ingest`], but for a file that is no text at all, such as an image, it returns
/// what the file is instead of an error.
pub fn ingest_if_text(
    name: &str,
    input: impl Read,
    options: &ReadOptions,
    destination: &Destination,
) -> Result<Result<Ingested, &'static str>> {
    options.check()?;
    let meter = meter_for(destination);
    let mut input = Digesting::new(meter.reading(Count::Sent, input));
    let read = read_shards((name, None), &mut input, options, destination, &meter, dispatch::read);
    let (shards, notes, format) = match read? {
        (shards, notes, Detected::Read(format)) => (shards, notes, format),
        (.., Detected::NotText(what)) => return Ok(Err(what)),
    };
    let documents = shards.iter().map(|shard| shard.totals.documents).sum();
    let (skipped, warnings) =
        notes.conclude(documents, options).map_err(|error| refused(name, error))?;
    // The digest is of the whole file, even if its format ends sooner.
    std::io::copy(&mut input, &mut std::io::sink())?;
    let (_, file) = input.finish(name);
    Ok(Ok((
        shards,
        FileReport {
            sha256: file.sha256,
            bytes: file.bytes,
            format,
            options: options.clone(),
            skipped,
            warnings,
        },
    )))
}

pub(super) fn meter_for(destination: &Destination) -> Meter {
    let memory = FileMemory::new(destination.memory.clone(), destination.pipeline_bytes());
    Meter::new(destination.limits, memory)
}

/// Writes the shards of a file, or of a part of it. An error names the file.
pub(super) fn read_shards(
    file: (&str, Option<&Part>),
    input: &mut dyn Read,
    options: &ReadOptions,
    destination: &Destination,
    meter: &Meter,
    read_file: ReadAnyFormat,
) -> Result<(Vec<Shard>, Notes, Detected)> {
    let written = write_shards(file, input, options, destination, meter, read_file);
    // A library may have taken a lack of memory for damage, and a reader may have gone on past it.
    destination.memory.refusal().map_or(written, Err).map_err(|error| refused(file.0, error))
}

pub(super) fn refused(name: &str, error: Error) -> Error {
    match error.code {
        Code::UnreadableFile | Code::TooLarge => {
            error.code.error(format!("`{name}` was refused, and nothing of it was stored. {error}"))
        }
        _ => error,
    }
}
