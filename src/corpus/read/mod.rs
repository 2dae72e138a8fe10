//! Turns a caller's file into shards. A bad record costs that record, and is counted.

mod batch;
mod decompress;
mod detect;
mod formats;
mod lenient;
mod limits;
mod notes;
mod options;
mod record;
mod sink;
mod window;

use std::io::Read;

use serde::{Deserialize, Serialize};

pub use detect::clutter;
pub use formats::Format;
pub use limits::FileLimits;
pub use notes::Skipped;
pub use options::ReadOptions;
pub use sink::Destination;

use self::formats::Detected;
use self::limits::{Count, Meter};
use super::Shard;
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

/// Reads the file `name` from `input` into shards. After an error, those that were written are the caller's to drop.
pub fn ingest(
    name: &str,
    input: impl Read,
    options: &ReadOptions,
    destination: &Destination,
) -> Result<Ingested> {
    ingest_if_text(name, input, options, destination)?
        .map_err(|what| refused(name, refusal(format!("It is {what}."))))
}

/// The same, but a file that is no text at all, such as an image, gives what it is instead of an error.
pub fn ingest_if_text(
    name: &str,
    input: impl Read,
    options: &ReadOptions,
    destination: &Destination,
) -> Result<Result<Ingested, &'static str>> {
    options.check()?;
    let meter = Meter::new(destination.limits);
    let mut input = Digesting::new(meter.reading(Count::Sent, input));
    let written = sink::write_shards(name, options, destination, &meter, |sink| {
        formats::read(&mut input, sink)
    });
    let (shards, notes, format) = match written.map_err(|error| refused(name, error))? {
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

fn refused(name: &str, error: Error) -> Error {
    match error.code {
        Code::UnreadableFile | Code::TooLarge => {
            error.code.error(format!("`{name}` was refused, and nothing of it was stored. {error}"))
        }
        _ => error,
    }
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    Code::UnreadableFile.error(cause)
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    refusal(format!(
        "It is damaged or cut short: {}.",
        crate::error::excerpt(&cause.to_string(), 300)
    ))
}

/// Blames the file for an error in reading it, unless the error already has a code.
fn unreadable(error: std::io::Error) -> Error {
    error.downcast().unwrap_or_else(damaged)
}

#[cfg(test)]
mod tests;
