//! Chooses the reader for a file, or for a member of an archive, and runs it.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::input::decompress;
use super::input::window::Window;
use super::output::sink::{Detected, Sink};
use super::parse::layout::Layout;
use super::reader::HEAD_BYTES;
use super::refusal::damaged;
use super::{Format, detect};
use crate::error::Result;

/// Returns the format that the caller named. An archive's format does not apply to its members.
fn named(sink: &Sink) -> Option<Format> {
    sink.options.format.filter(|format| sink.file.depth == 0 || !format.is_archive())
}

/// Returns the format that the caller named, or else the one that the file's name claims.
fn claimed(sink: &Sink) -> Option<Format> {
    named(sink).or(detect::by_name(&sink.file.name))
}

/// Reads the sink's current file, whatever its format and compression.
pub fn read(input: &mut dyn Read, sink: &mut Sink) -> Result<Detected> {
    let mut input =
        decompress::open(Window::new(input, &sink.meter.memory), sink.meter, sink.file.depth)?;
    let magic = match detect::by_magic(input.peek(512)?) {
        Some(Format::Warc) => Some(detect::warc_kind(&sink.file.name, input.peek(HEAD_BYTES)?)),
        magic => magic,
    };
    match magic.filter(|format| format.is_archive()).or(named(sink)).or(magic) {
        Some(format) if format.reader().has_magic.is_some() => {
            (format.reader().read)(input, sink)?;
            Ok(sink.not_text.take().map_or(Detected::Read(format), Detected::NotText))
        }
        _ => read_textual(input, sink),
    }
}

fn read_textual(input: Window, sink: &mut Sink) -> Result<Detected> {
    let options = sink.options;
    let file = sink.file.clone();
    let named = named(sink);
    let claimed = claimed(sink);
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder
        .encoding(options.foreign_encoding())
        .bom_override(true)
        .strip_bom(true)
        .utf8_passthru(true);
    let mut input = Window::new(decoder.build(input), &sink.meter.memory);
    let head = input.peek(HEAD_BYTES)?;
    let head = &head[..head.len().min(HEAD_BYTES)];

    // A stray NUL in a file of records costs one record at most.
    let is_records = claimed
        .is_some_and(|format| format != Format::Text && format.reader().has_magic.is_none())
        && head.iter().filter(|byte| **byte == 0).count() * 20 < head.len();
    let forced = named.is_some() && file.depth == 0;
    if let Some(what) = detect::binary(head).filter(|_| !is_records && !forced) {
        return Ok(Detected::NotText(what));
    }
    if claimed.is_some_and(|format| format.reader().has_magic.is_some()) && !head.is_empty() {
        return Err(damaged(
            "it does not begin as its name says it should; if the name is wrong, set `format`",
        ));
    }

    // An archive of source code has its `package.json`, which is one document and not a list of
    // them.
    let is_source_file = named.is_none()
        && file.depth > 0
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
        _ => detect::by_content(&file, head, options),
    };
    if file.depth == 0 {
        warn_of_surprises(claimed, format, sink)?;
    }
    sink.claimed = claimed;
    (format.reader().read)(input, sink)?;
    Ok(Detected::Read(format))
}

/// Warns where the detected format may not be the one that the caller expects.
fn warn_of_surprises(claimed: Option<Format>, format: Format, sink: &mut Sink) -> Result<()> {
    let options = sink.options;
    let names_fields = options.text_field.is_some() || options.id_field.is_some();
    match format {
        Format::Text if names_fields => sink
            .warn("The file was read as plain text, which has no fields. If it has, set `format`."),
        Format::Text => Ok(()),
        _ if options.cuts_text() => sink.warn(
            "`documents` and `separator` cut plain text only. To read this file as such, set \
             `format=text`.",
        ),
        Format::Csv if claimed.is_none() && !names_fields && options.columns.is_none() => sink
            .warn(
                "The file has a table's header and rows, and was read as one. To keep it whole, \
                 set `format=text`.",
            ),
        _ => Ok(()),
    }
}
