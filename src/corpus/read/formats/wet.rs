//! WET: the WARC files in which Common Crawl publishes the text that it extracted.
//!
//! Files that were edited or made by hand have LF for CRLF and lengths that no longer hold, which
//! the WARC libraries refuse, so the little framing that there is is read here.

use memchr::memmem;

use crate::corpus::Fields;
use crate::corpus::meta::quoted;
use crate::corpus::read::input::window::{Window, lines};
use crate::corpus::read::output::batch::{Batch, Reason, decode};
use crate::corpus::read::output::notes::Remark;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::record;
use crate::corpus::read::reader::{MAX_RECORD_BYTES, Reader};
use crate::corpus::read::refusal::{damaged, refusal};
use crate::error::{Result, excerpt};

const MAX_HEADER_BYTES: usize = 1 << 20;

fn begins_record(bytes: &[u8]) -> bool {
    matches!(
        bytes.strip_prefix(b"WARC/"),
        Some([b'1', b'.', _, b'\r' | b'\n', ..] | [b'0', b'.', _, _, b'\r' | b'\n', ..])
    )
}

pub const READER: Reader = Reader { extensions: &["wet"], has_magic: Some(begins_record), read };

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    for number in 1.. {
        input.skip_while(|byte| byte.is_ascii_whitespace())?;
        if input.peek(16)?.is_empty() {
            break;
        }
        let broken = |what: &str| damaged(format!("record {number} {what}"));
        if !begins_record(input.peek(16)?) {
            return Err(broken("does not begin with `WARC/1.0`"));
        }
        let header_length = input
            .scan(MAX_HEADER_BYTES, |bytes, _| header_length(bytes))?
            .ok_or_else(|| broken("has no end to its header"))?;
        let headers = parse_headers(input.advance(header_length));
        let header = |name: &str| {
            headers
                .iter()
                .find(|(key, _)| key.eq_ignore_ascii_case(name))
                .map(|(_, value)| value.as_str())
        };
        let kind = header("WARC-Type").ok_or_else(|| broken("has no `WARC-Type`"))?;
        if !["warcinfo", "conversion"].contains(&kind) {
            return Err(refusal(format!(
                "It is a raw WARC or a WAT file, with `{}` records and no extracted text. Use the \
                 crawl's WET file (`*.warc.wet.gz`) instead.",
                excerpt(kind, 20)
            )));
        }
        let stated = header("Content-Length")
            .and_then(|length| length.parse().ok())
            .ok_or_else(|| broken("has no `Content-Length`"))?;
        let length =
            input.scan(MAX_RECORD_BYTES, |bytes, ended| body_length(bytes, stated, ended))?;
        let body = input
            .advance(length.ok_or_else(|| {
                broken("is shorter than its `Content-Length`, or over 256 MiB long")
            })?)
            .to_vec();
        if kind == "conversion" {
            sink.submit(header_length + body.len(), move |batch| {
                batch.record(number, |batch| {
                    keep(&headers, &body, number, batch)
                        .map(|()| batch.remark_if(body.len() != stated, Remark::WrongLength))
                })
            })?;
        }
    }
    Ok(())
}

/// Returns the header's length, up to and including the first blank line.
fn header_length(bytes: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'\n', bytes).find_map(|at| match bytes[at + 1..] {
        [b'\n', ..] => Some(at + 2),
        [b'\r', b'\n', ..] => Some(at + 3),
        _ => None,
    })
}

fn parse_headers(block: &[u8]) -> Vec<(String, String)> {
    let field = |line: &[u8]| {
        String::from_utf8_lossy(line)
            .split_once(':')
            .map(|(key, value)| (key.trim().into(), value.trim().into()))
    };
    lines(block).filter_map(field).collect()
}

/// Returns the `stated` length if the next record or the end comes after it, and else the length up
/// to those.
fn body_length(bytes: &[u8], stated: usize, ended: bool) -> Option<usize> {
    match bytes.get(stated..).map(<[u8]>::trim_ascii_start) {
        Some(after) if begins_record(after) || (after.is_empty() && ended) => return Some(stated),
        after if !ended && after.is_none_or(|after| after.len() < 16) => return None,
        _ => {}
    }
    let next = memmem::find_iter(bytes, "\nWARC/").find(|at| begins_record(&bytes[at + 1..]));
    let end = next.or((ended && bytes.len() >= stated).then_some(bytes.len()))?;
    Some(bytes[..end].trim_ascii_end().len())
}

fn keep(
    headers: &[(String, String)],
    body: &[u8],
    number: u64,
    batch: &mut Batch,
) -> Result<(), Reason> {
    let mut fields = Fields::default();
    for (key, value) in headers {
        let key = match key.to_ascii_lowercase().as_str() {
            "warc-type" | "content-length" => continue,
            "warc-record-id" => "id",
            "warc-target-uri" => "url",
            "warc-date" => "date",
            "warc-identified-content-language" => "language",
            _ => key,
        };
        fields.0.push((key.into(), quoted(value).into()));
    }
    record::keep(&decode(body, batch.options)?, fields, number, batch)
}
