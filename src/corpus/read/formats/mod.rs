//! One file for each input format, and the choice among them.

mod archive;
mod arrow;
mod columns;
mod json;
mod jsonl;
pub(super) mod layout;
mod parquet;
mod row;
mod table;
mod text;
mod wet;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::layout::Layout;
use super::detect::{self, HEAD_BYTES};
use super::notes::Remark;
use super::sink::Sink;
use super::window::Window;
use super::{damaged, decompress};
use crate::corpus::LONGEST_DOCUMENT;
use crate::error::Result;

/// The most bytes that one record may take in a file. Escapes can triple a text.
const LONGEST_RECORD: usize = 4 * LONGEST_DOCUMENT;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[serde(alias = "ndjson")]
    Jsonl,
    /// An array, or objects one after another.
    Json,
    Parquet,
    /// Arrow IPC, as a file or a stream.
    Arrow,
    Csv,
    Tsv,
    #[serde(alias = "txt")]
    Text,
    /// Common Crawl's extracted text.
    Wet,
    Tar,
    Zip,
}

pub enum Outcome {
    Read(Format),
    /// What it is instead, to follow "it is".
    NotText(&'static str),
}

/// Reads the sink's current source, whatever its format and compression.
pub fn read(input: &mut dyn Read, sink: &mut Sink) -> Result<Outcome> {
    let mut input = decompress::open(Window::new(input), sink.meter)?;
    let is_archive = |format: &Format| matches!(format, Format::Tar | Format::Zip);
    let named = sink.options.format.filter(|format| sink.source.depth == 0 || !is_archive(format));
    let magic = detect::by_magic(input.peek(512)?);
    let format = match magic.filter(is_archive).or(named).or(magic) {
        Some(Format::Tar) => archive::read_tar(input, sink).map(|()| Format::Tar),
        Some(Format::Zip) => return archive::read_zip(input, sink),
        Some(Format::Parquet) => parquet::read(input, sink).map(|()| Format::Parquet),
        Some(Format::Arrow) => arrow::read(input, sink).map(|()| Format::Arrow),
        named => return read_textual(input, named, sink),
    };
    format.map(Outcome::Read)
}

fn read_textual(mut input: Window, named: Option<Format>, sink: &mut Sink) -> Result<Outcome> {
    let (options, source) = (sink.options, sink.source.clone());
    // Its records have lengths in bytes, so it cannot be decoded as a whole.
    if named == Some(Format::Wet) || (named.is_none() && wet::begins_record(input.peek(16)?)) {
        return wet::read(input, sink).map(|()| Outcome::Read(Format::Wet));
    }
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder
        .encoding(options.foreign_encoding())
        .bom_override(true)
        .strip_bom(true)
        .utf8_passthru(true);
    let mut input = Window::new(decoder.build(input));
    let head = input.peek(HEAD_BYTES)?;
    let head = &head[..head.len().min(HEAD_BYTES)];

    let claimed = named.or(detect::by_name(&source.name));
    // A stray NUL in a file of records costs one record at most.
    let is_records = claimed.is_some_and(|format| format != Format::Text)
        && head.iter().filter(|byte| **byte == 0).count() * 20 < head.len();
    let forced = named.is_some() && source.depth == 0;
    if let Some(what) = detect::binary(head).filter(|_| !is_records && !forced) {
        return Ok(Outcome::NotText(what));
    }
    let should_announce_itself = matches!(
        detect::extension(&source.name).as_deref(),
        Some("parquet" | "arrow" | "feather" | "zip" | "tar" | "tgz" | "wet")
    );
    if should_announce_itself && named.is_none() && !head.is_empty() {
        return Err(damaged(
            "it does not begin as its name says it should; if the name is wrong, set `format`",
        ));
    }

    // An archive of sources has its `package.json`, which is a document and not a list of them.
    let is_source_file = named.is_none()
        && source.depth > 0
        && match claimed {
            Some(Format::Json) => !detect::json_has_text(head, options),
            Some(Format::Csv | Format::Tsv) => Layout::find(head, claimed, options).is_err(),
            _ => false,
        };
    let format = match claimed {
        _ if is_source_file => Format::Text,
        Some(Format::Jsonl) if named.is_some() => Format::Jsonl,
        Some(Format::Json | Format::Jsonl) => detect::json_kind(head),
        Some(format) => format,
        None if source.depth > 0 => detect::of_member(head, options),
        None => detect::by_content(&source.name, head, options),
    };
    if source.depth == 0 {
        warn_of_surprises(claimed, format, sink)?;
    }
    match format {
        Format::Jsonl => jsonl::read(input, sink)?,
        Format::Json => json::read(input, sink)?,
        Format::Csv | Format::Tsv => table::read(input, claimed, sink)?,
        _ => text::read(input, sink)?,
    }
    if is_source_file {
        sink.submit(0, |batch| batch.remark_if(true, Remark::DataAsText))?;
    }
    Ok(Outcome::Read(format))
}

/// Says so where the format that was found makes the file something else than the caller may think.
fn warn_of_surprises(claimed: Option<Format>, format: Format, sink: &mut Sink) -> Result<()> {
    let options = sink.options;
    let names_fields = options.text_field.is_some() || options.id_field.is_some();
    match format {
        Format::Text if names_fields => sink.warn("The file was read as plain text, which has no fields. If it has, set `format`."),
        Format::Text => Ok(()),
        _ if options.cuts_text() => sink.warn("`documents` and `separator` cut plain text only. To read this file as such, set `format=text`."),
        Format::Csv if claimed.is_none() && !names_fields && options.columns.is_none() => {
            sink.warn("The file has a table's header and rows, and was read as one. To keep it whole, set `format=text`.")
        }
        _ => Ok(()),
    }
}
