//! JSON Lines: one object on each line.

use std::io::{self, BufRead, Read};

use crate::corpus::Fields;
use crate::corpus::read::input::memory::ORDINARY_RECORD_BYTES;
use crate::corpus::read::input::window::{Window, count_line_ends, lines};
use crate::corpus::read::output::batch::{Batch, Reason, utf8};
use crate::corpus::read::output::notes::Remark;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::json_item::item_length;
use crate::corpus::read::parse::{lenient, record};
use crate::corpus::read::reader::{MAX_RECORD_BYTES, Reader};
use crate::error::Result;

pub const READER: Reader =
    Reader { extensions: &["jsonl", "ndjson", "jsonlines"], has_magic: None, read };

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    let mut next_line = sink.first_record();
    while !input.peek(1)?.is_empty() {
        let (chunk, overlong) = whole_lines(&mut input, sink.wanted_bytes())?;
        let first_line = next_line;
        next_line += count_line_ends(&chunk) + u64::from(overlong);
        sink.submit(chunk.len(), move |batch| {
            for (line, number) in lines(&chunk).zip(first_line..) {
                batch.record(number, |batch| parse_line(line, number, batch));
            }
            if overlong {
                batch.skip(next_line - 1, "the line is over 256 MiB long".into());
            }
        })?;
    }
    Ok(())
}

/// Returns about `wanted` bytes of whole lines, and whether an overlong line after them was
/// skipped.
fn whole_lines(input: &mut Window, wanted: usize) -> io::Result<(Vec<u8>, bool)> {
    let is_short = input.peek(1 << 16)?.len() < 1 << 16;
    let mut chunk = Vec::with_capacity(if is_short { 0 } else { wanted + (1 << 16) });
    input.take(wanted as u64).read_to_end(&mut chunk)?;
    let mut rest = 0;
    while rest < MAX_RECORD_BYTES {
        let count = input.take(ORDINARY_RECORD_BYTES as u64).read_until(b'\n', &mut chunk)?;
        rest += count;
        if count < ORDINARY_RECORD_BYTES || chunk.ends_with(b"\n") {
            break;
        }
        input.memory.reserve_record(rest + ORDINARY_RECORD_BYTES)?;
    }
    let overlong = rest == MAX_RECORD_BYTES && !chunk.ends_with(b"\n");
    if overlong {
        input.skip_until(b'\n')?;
        chunk.truncate(memchr::memrchr(b'\n', &chunk).map_or(0, |end| end + 1));
    }
    Ok((chunk, overlong))
}

/// A line may hold several objects, as where `cat` joined files that lacked a final newline.
pub(super) fn parse_line(line: &[u8], number: u64, batch: &mut Batch) -> Result<(), Reason> {
    let line = utf8(line)?;
    let repaired = lenient::repair(line);
    if repaired.is_none()
        && let Some(kept) = record::keep_fast(line, number, batch)
    {
        return kept;
    }
    let mut rest = repaired.as_deref().unwrap_or(line);
    loop {
        // Joined files leave byte-order marks in the middle, and DOS ends a file with Ctrl-Z.
        rest = rest.trim_start_matches(|c: char| {
            c.is_whitespace() || [',', '\u{feff}', '\u{1a}'].contains(&c)
        });
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<Fields>();
        let Some(fields) = objects.next() else { return Ok(()) };
        let fields = match fields {
            Ok(fields) => fields,
            Err(error) => {
                let after =
                    item_length(rest.as_bytes(), false).and_then(|length| rest.get(length..));
                let next =
                    after.filter(|after| after.trim_start_matches([',', ' ']).starts_with('{'));
                let reason = describe(&error, &rest[..rest.len() - next.map_or(0, str::len)]);
                let Some(next) = next else { return Err(reason) };
                batch.skip(number, reason);
                rest = next;
                continue;
            }
        };
        batch.record(number, |batch| {
            record::keep_object(fields, number, batch)
                .map(|()| batch.remark_if(repaired.is_some(), Remark::Repaired))
        });
        rest = &rest[objects.byte_offset()..];
    }
}

fn describe(error: &serde_json::Error, json: &str) -> Reason {
    if json.contains('\0') {
        "it holds NUL bytes; if the file is UTF-16, name that with `encoding`".into()
    } else if !json.starts_with('{') {
        format!("it is not a JSON object, but begins `{}`", crate::error::excerpt(json, 20))
    } else if error.is_eof() {
        "its JSON is cut short".into()
    } else {
        format!("it is not valid JSON: {}", error.to_string().replace(" line 1 ", " "))
    }
}
