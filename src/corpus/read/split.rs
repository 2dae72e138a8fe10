//! Cuts a large file of plain JSONL or Parquet into parts that separate tasks can read.
//!
//! The parts give the same documents, ids and report as the whole file would.

use std::io::{self, BufRead, BufReader, Read};
use std::ops::Range;

use parquet::basic::Type;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use serde::{Deserialize, Serialize};

use super::ingest::{FileReport, Ingested, meter_for, read_shards, refused};
use super::input::limits::{Count, FileLimits};
use super::input::window::{Window, count_line_ends};
use super::output::notes::Notes;
use super::output::sink::{Detected, Sink};
use super::reader::{HEAD_BYTES, Part};
use super::{Destination, Format, ReadOptions, dispatch};
use crate::corpus::Shard;
use crate::error::Result;
use crate::store::Digesting;

/// A Parquet file ends with its footer's length and its magic bytes.
const PARQUET_TAIL_BYTES: u64 = 8;
const MAX_FOOTER_BYTES: u64 = 64 << 20;

/// Opens some of a file's bytes.
pub type OpenRange<'a> = &'a dyn Fn(Range<u64>) -> Result<Box<dyn Read + 'a>>;

#[derive(Serialize, Deserialize)]
pub struct SplitFile {
    sha256: String,
    bytes: u64,
    pub parts: Vec<Part>,
}

/// What came of one part.
#[derive(Serialize, Deserialize)]
pub struct ReadPart {
    shards: Vec<Shard>,
    notes: Notes,
}

impl SplitFile {
    /// Finds parts of about `part_bytes` in a file of `bytes`. It returns `None` for a file that
    /// can only be read whole. Otherwise it reads the file once, since a SHA-256 cannot be computed
    /// in parts, and neither can the line numbers that become ids. `destination` must discard its
    /// shards.
    pub fn find(
        name: &str,
        bytes: u64,
        part_bytes: u64,
        open: OpenRange,
        options: &ReadOptions,
        destination: &Destination,
    ) -> Result<Option<Self>> {
        let head = read_all(open, 0..bytes.min(HEAD_BYTES as u64))?;
        let row_groups = match options.format {
            None | Some(Format::Parquet) if head.starts_with(b"PAR1") => {
                parquet_parts(bytes, part_bytes, open)?
            }
            _ => Vec::new(),
        };
        if row_groups.is_empty() && !is_plain_jsonl(name, &head, options, destination) {
            return Ok(None);
        }
        let mut input = BufReader::with_capacity(1 << 20, Digesting::new(open(0..bytes)?));
        let parts =
            if row_groups.is_empty() { line_parts(&mut input, part_bytes)? } else { row_groups };
        io::copy(&mut input, &mut io::sink())?;
        let (_, file) = input.into_inner().finish(name);
        Ok((parts.len() > 1).then_some(Self { sha256: file.sha256, bytes: file.bytes, parts }))
    }

    /// Returns what reading the whole file would, from what came of each part.
    pub fn join(
        self,
        name: &str,
        parts: Vec<ReadPart>,
        options: &ReadOptions,
        limits: FileLimits,
    ) -> Result<Ingested> {
        let mut shards = Vec::new();
        let mut notes = Notes::default();
        for part in parts {
            shards.extend(part.shards);
            notes.append(part.notes);
        }
        let documents = shards.iter().map(|shard| shard.totals.documents).sum();
        let text_bytes = shards.iter().map(|shard| shard.totals.text_bytes).sum();
        let concluded = limits.check_size(text_bytes).and(notes.conclude(documents, options));
        let (skipped, warnings) = concluded.map_err(|error| refused(name, error))?;
        let Self { sha256, bytes, parts } = self;
        let format = parts[0].format();
        Ok((
            shards,
            FileReport { sha256, bytes, format, options: options.clone(), skipped, warnings },
        ))
    }
}

impl Part {
    pub fn read(
        &self,
        name: &str,
        open: OpenRange,
        options: &ReadOptions,
        destination: &Destination,
    ) -> Result<ReadPart> {
        let mut input = open(self.bytes.clone())?;
        if let Some((_, footer)) = &self.row_groups {
            input = Box::new(input.chain(open(footer.clone())?));
        }
        let meter = meter_for(destination);
        let mut input = meter.reading(Count::Sent, input);
        let read =
            read_shards((name, Some(self)), &mut input, options, destination, &meter, read_part);
        read.map(|(shards, notes, _)| ReadPart { shards, notes })
    }
}

fn read_part(input: &mut dyn Read, sink: &mut Sink) -> Result<Detected> {
    let part = sink.part.expect("a part is being read");
    // Only the start of a file has a byte-order mark, and gives the warnings about its format.
    if part.bytes.start == 0 {
        return dispatch::read(input, sink);
    }
    (part.format().reader().read)(Window::new(input, &sink.meter.memory), sink)?;
    Ok(Detected::Read(part.format()))
}

fn read_all(open: OpenRange, range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(range)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads `head` as if it were the whole file, so that the format is detected as it always is.
fn is_plain_jsonl(
    name: &str,
    head: &[u8],
    options: &ReadOptions,
    destination: &Destination,
) -> bool {
    let start = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start();
    if !start.starts_with(b"{") || options.foreign_encoding().is_some() {
        return false;
    }
    // The last record is cut short.
    let options = ReadOptions { strict: false, ..options.clone() };
    let meter = meter_for(destination);
    let read =
        read_shards((name, None), &mut &*head, &options, destination, &meter, dispatch::read);
    matches!(read, Ok((_, _, Detected::Read(Format::Jsonl))))
}

/// Ends each part at the first line feed after `part_bytes`.
fn line_parts(input: &mut impl BufRead, part_bytes: u64) -> io::Result<Vec<Part>> {
    let mut parts = Vec::new();
    let mut part = Part { bytes: 0..0, first_record: 1, row_groups: None };
    let mut next_line = 1;
    let mut follows_return = false;
    while let ahead @ [_, ..] = input.fill_buf()? {
        let missing = (part.bytes.start + part_bytes).saturating_sub(part.bytes.end) as usize;
        let cut = ahead.get(missing..).and_then(|rest| memchr::memchr(b'\n', rest));
        let taken = cut.map_or(ahead, |cut| &ahead[..=missing + cut]);
        next_line += count_line_ends(taken) - u64::from(follows_return && taken[0] == b'\n');
        follows_return = taken.ends_with(b"\r");
        let bytes = taken.len();
        input.consume(bytes);
        part.bytes.end += bytes as u64;
        if cut.is_some() {
            let end = part.bytes.end;
            let next = Part { bytes: end..end, first_record: next_line, row_groups: None };
            parts.push(std::mem::replace(&mut part, next));
        }
    }
    parts.extend((!part.bytes.is_empty()).then_some(part));
    Ok(parts)
}

/// Returns no parts for a damaged file, whose reader then says what is wrong with it.
fn parquet_parts(bytes: u64, part_bytes: u64, open: OpenRange) -> Result<Vec<Part>> {
    let tail_start = bytes.saturating_sub(PARQUET_TAIL_BYTES);
    let tail = read_all(open, tail_start..bytes)?;
    let length = tail.first_chunk().map_or(0, |length| u32::from_le_bytes(*length).into());
    if length > MAX_FOOTER_BYTES.min(tail_start) {
        return Ok(Vec::new());
    }
    let footer = tail_start - length..bytes;
    let encoded = read_all(open, footer.start..tail_start)?;
    let decode = || {
        let metadata = ParquetMetaDataReader::decode_metadata(&encoded).ok()?;
        group_rows(&metadata, part_bytes, &footer)
    };
    // The library reports some kinds of damage by panicking.
    Ok(std::panic::catch_unwind(decode).ok().flatten().unwrap_or_default())
}

fn group_rows(
    metadata: &ParquetMetaData,
    part_bytes: u64,
    footer: &Range<u64>,
) -> Option<Vec<Part>> {
    // The unit of such a time follows from all values of its column.
    let mut columns = metadata.file_metadata().schema_descr().columns().iter();
    if columns.any(|column| column.physical_type() == Type::INT96) {
        return None;
    }
    let mut parts = Vec::<Part>::new();
    let mut first_record = 1u64;
    for (index, group) in metadata.row_groups().iter().enumerate() {
        let chunks = group.columns().iter().map(|chunk| chunk.byte_range());
        let start = chunks.clone().map(|(start, _)| start).min().filter(|start| *start > 0)?;
        let end = chunks.map(|(start, length)| start + length).max();
        let end = end.filter(|end| *end <= footer.start)?;
        match parts.last_mut().filter(|part| part.bytes.end - part.bytes.start < part_bytes) {
            Some(Part { bytes, row_groups: Some((indexes, _)), .. }) => {
                *bytes = bytes.start.min(start)..bytes.end.max(end);
                indexes.end = index + 1;
            }
            _ => {
                let row_groups = Some((index..index + 1, footer.clone()));
                parts.push(Part { bytes: start..end, first_record, row_groups });
            }
        }
        first_record = first_record.checked_add(group.num_rows().try_into().ok()?)?;
    }
    (parts.len() > 1).then_some(parts)
}
