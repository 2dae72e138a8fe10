//! One file for each input format, and the choice among them. A new one needs a line in the list below.

mod columns;
pub(super) mod layout;
mod member;
mod row;

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use self::layout::Layout;
use super::detect::{self, HEAD_BYTES};
use super::sink::Sink;
use super::window::Window;
use super::{damaged, decompress};
use crate::corpus::MAX_DOCUMENT_BYTES;
use crate::error::Result;

/// The most bytes that one record may take in a file. Escapes can triple a text.
const LONGEST_RECORD: usize = 4 * MAX_DOCUMENT_BYTES;

/// What a format's file provides, as its `READER`.
pub struct Reader {
    pub extensions: &'static [&'static str],
    /// Whether a file's first 512 bytes are this format's. A format without it gets its input as UTF-8.
    pub has_magic: Option<fn(&[u8]) -> bool>,
    pub read: fn(Window, &mut Sink) -> Result<()>,
}

macro_rules! formats {
    ($($(#[$attribute:meta])* $module:ident::$format:ident,)*) => {
        $(mod $module;)*

        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
        #[serde(rename_all = "snake_case")]
        pub enum Format { $($(#[$attribute])* $format,)* }

        impl Format {
            pub(super) const ALL: &[Self] = &[$(Self::$format,)*];

            pub(super) fn reader(self) -> Reader {
                match self { $(Self::$format => $module::READER,)* }
            }
        }
    };
}

formats! {
    #[serde(alias = "ndjson")]
    jsonl::Jsonl,
    /// An array, or objects one after another.
    json::Json,
    parquet::Parquet,
    /// Arrow IPC, as a file or a stream.
    arrow::Arrow,
    csv::Csv,
    tsv::Tsv,
    #[serde(alias = "txt")]
    text::Text,
    zip::Zip,
    tar::Tar,
    /// Common Crawl's extracted text.
    wet::Wet,
}

pub enum Detected {
    Read(Format),
    /// What it is instead, to follow "it is".
    NotText(&'static str),
}

impl Format {
    fn is_archive(self) -> bool {
        matches!(self, Self::Tar | Self::Zip)
    }
}

/// The format that the caller named. An archive's is not that of its members.
fn named(sink: &Sink) -> Option<Format> {
    sink.options.format.filter(|format| sink.source.depth == 0 || !format.is_archive())
}

/// That, or else the one that the source's name claims.
fn claimed(sink: &Sink) -> Option<Format> {
    named(sink).or(detect::by_name(&sink.source.name))
}

/// Reads the sink's current source, whatever its format and compression.
pub fn read(input: &mut dyn Read, sink: &mut Sink) -> Result<Detected> {
    let mut input = decompress::open(Window::new(input), sink.meter)?;
    let magic = detect::by_magic(input.peek(512)?);
    match magic.filter(|format| format.is_archive()).or(named(sink)).or(magic) {
        Some(format) if format.reader().has_magic.is_some() => {
            (format.reader().read)(input, sink)?;
            Ok(sink.not_text.take().map_or(Detected::Read(format), Detected::NotText))
        }
        _ => read_textual(input, sink),
    }
}

fn read_textual(input: Window, sink: &mut Sink) -> Result<Detected> {
    let (options, source, named, claimed) =
        (sink.options, sink.source.clone(), named(sink), claimed(sink));
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder
        .encoding(options.foreign_encoding())
        .bom_override(true)
        .strip_bom(true)
        .utf8_passthru(true);
    let mut input = Window::new(decoder.build(input));
    let head = input.peek(HEAD_BYTES)?;
    let head = &head[..head.len().min(HEAD_BYTES)];

    // A stray NUL in a file of records costs one record at most.
    let is_records = claimed
        .is_some_and(|format| format != Format::Text && format.reader().has_magic.is_none())
        && head.iter().filter(|byte| **byte == 0).count() * 20 < head.len();
    let forced = named.is_some() && source.depth == 0;
    if let Some(what) = detect::binary(head).filter(|_| !is_records && !forced) {
        return Ok(Detected::NotText(what));
    }
    if claimed.is_some_and(|format| format.reader().has_magic.is_some()) && !head.is_empty() {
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
        Some(format) if format.reader().has_magic.is_none() => format,
        _ => detect::by_content(&source, head, options),
    };
    if source.depth == 0 {
        warn_of_surprises(claimed, format, sink)?;
    }
    (format.reader().read)(input, sink)?;
    Ok(Detected::Read(format))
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
