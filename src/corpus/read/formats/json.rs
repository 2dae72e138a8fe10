//! A JSON array of objects or strings, or objects one after another, laid out in any way.
//!
//! Items are told apart by their brackets and then parsed one by one, so that the file is streamed
//! and a bad item costs only itself.

use super::jsonl;
use crate::corpus::read::input::window::{Window, count_line_ends};
use crate::corpus::read::output::batch::{Batch, Reason, utf8};
use crate::corpus::read::output::notes::Remark;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::json_item::item_length;
use crate::corpus::read::parse::lenient;
use crate::corpus::read::reader::{MAX_RECORD_BYTES, Reader};
use crate::corpus::read::refusal::{damaged, refusal};
use crate::error::{Result, excerpt};

pub const READER: Reader = Reader { extensions: &["json"], has_magic: None, read };

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    let mut in_array = false;
    let mut line = 1;
    let mut number = 0;
    loop {
        let mut gap = 0;
        input.skip_while(|byte| {
            line += u64::from(byte == b'\r' || (byte == b'\n' && gap != b'\r'));
            gap = byte;
            byte.is_ascii_whitespace() || byte == b','
        })?;
        if input.skip_bom()? {
            continue;
        }
        let first = input.peek(1)?.first().copied();
        match (first, in_array) {
            (None, false) => return Ok(()),
            (None, true) => {
                return Err(damaged(format!("its array is never closed, after {number} items")));
            }
            (Some(b'['), false) | (Some(b']'), true) => {
                input.advance(1);
                in_array = !in_array;
                continue;
            }
            _ => {}
        }
        let length = input.scan(MAX_RECORD_BYTES, |bytes, ended| {
            item_length(bytes, in_array).or(ended.then_some(0))
        })?;
        let item = match length {
            None => {
                return Err(refusal(format!(
                    "The item that begins on line {line} is over 256 MiB long, or is never closed."
                )));
            }
            Some(0) => {
                return Err(damaged(format!(
                    "the item that begins on line {line} is never closed"
                )));
            }
            Some(length) => input.advance(length).to_vec(),
        };
        let first_line = line;
        let is_item = matches!(first, Some(b'{' | b'"')) || (in_array && first != Some(b'/'));
        line += count_line_ends(&item);
        number += u64::from(is_item);
        sink.submit(item.len(), move |batch| match is_item {
            true => batch.record(number, |batch| {
                parse_item(&item, number, batch)
                    .map_err(|why| format!("{why} (the item begins on line {first_line})"))
            }),
            false => batch.skip(
                first_line,
                format!("it is not JSON: `{}`", excerpt(&String::from_utf8_lossy(&item), 40)),
            ),
        })?;
    }
}

fn parse_item(item: &[u8], number: u64, batch: &mut Batch) -> Result<(), Reason> {
    if !item.starts_with(b"\"") {
        return jsonl::parse_line(item, number, batch);
    }
    let item = utf8(item)?;
    let repaired = lenient::repair(item);
    let text: String = serde_json::from_str(repaired.as_deref().unwrap_or(item))
        .map_err(|error| format!("it is not valid JSON: {error}"))?;
    batch
        .keep(number, None, &text, "{}")
        .map(|()| batch.remark_if(repaired.is_some(), Remark::Repaired))
}
