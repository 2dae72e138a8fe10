//! WARC: a crawler's record of what it fetched. Each HTML response is a document.

use crate::corpus::read::input::window::Window;
use crate::corpus::read::output::batch::{Batch, Reason};
use crate::corpus::read::output::notes::Remark;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::http_response::{Body, Response, charset, media_type};
use crate::corpus::read::parse::record;
use crate::corpus::read::parse::warc_record::{Record, begins_file};
use crate::corpus::read::reader::Reader;
use crate::corpus::{Fields, MAX_DOCUMENT_BYTES, quoted};
use crate::error::{Result, excerpt};
use crate::html;

/// No server sends a longer head than this.
const MAX_HEAD_BYTES: usize = 256 << 10;

pub const READER: Reader = Reader { extensions: &["warc"], has_magic: Some(begins_file), read };

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    for number in 1.. {
        let Some(record) = Record::read(&mut input, number)? else { break };
        let ahead = input.peek(record.stated_length.min(MAX_HEAD_BYTES))?;
        let response = html_response(&record, &ahead[..ahead.len().min(MAX_HEAD_BYTES)]);
        match response {
            Ok(response) if record.stated_length <= MAX_DOCUMENT_BYTES => {
                let block = record.block(&mut input)?;
                let block_bytes = block.len();
                let body = response.body(block, sink.meter)?;
                let bytes = body.as_ref().map_or(0, |body| body.bytes.len());
                sink.submit(record.header_bytes + bytes, move |batch| {
                    batch
                        .record(number, |batch| keep(&record, block_bytes, &response, body?, batch))
                })?;
            }
            Ok(_) => {
                record.skip_block(&mut input)?;
                sink.submit(0, move |batch| batch.skip(number, "it is over 64 MiB long".into()))?;
            }
            Err(kind) => {
                if !record.skip_block(&mut input)? && input.peek(1)?.is_empty() {
                    sink.warn(format!("The file ends within record {number}. It may be cut off."))?;
                }
                sink.submit(0, move |batch| pass_over(&record, &kind, batch))?;
            }
        }
    }
    Ok(())
}

fn url(record: &Record) -> Option<&str> {
    // The grammar of WARC 1.0 has these brackets by mistake, and wget follows it.
    Some(record.headers.get("WARC-Target-URI")?.trim_start_matches('<').trim_end_matches('>'))
}

/// Returns the type that the server gave, or else the one that the crawler found.
fn content_type<'a>(record: &'a Record, response: &'a Response) -> Option<&'a str> {
    let given = response.headers.get("Content-Type").filter(|given| !given.is_empty());
    given.or(record.headers.get("WARC-Identified-Payload-Type"))
}

/// Parses the `head` of a record that may be a page, and for any other returns its kind.
fn html_response(record: &Record, head: &[u8]) -> Result<Response, String> {
    if record.kind != "response" {
        return Err(record.kind.clone());
    }
    let response = Response::parse(head).ok_or("not_http")?;
    if !(200..300).contains(&response.status) {
        return Err(format!("status_{}", response.status));
    }
    match content_type(record, &response).map(media_type) {
        Some(media) if media != "text/html" && media != "application/xhtml+xml" => Err(media),
        _ => Ok(response),
    }
}

fn pass_over(record: &Record, kind: &str, batch: &mut Batch) {
    // Every page has its request and its metadata, which would crowd out the other examples.
    let example = url(record)
        .filter(|_| !matches!(kind, "request" | "metadata"))
        .map(|url| format!("`{}` gave no page: {}", excerpt(url, 200), excerpt(kind, 60)));
    batch.pass_over_kind(record.number, kind, example);
}

fn keep(
    record: &Record,
    block_bytes: usize,
    response: &Response,
    body: Body,
    batch: &mut Batch,
) -> Result<(), Reason> {
    let content_type = content_type(record, response);
    let encoding = batch.options.named_encoding().or(content_type.and_then(charset));
    let (text, had_errors) = html::decode(&body.bytes, encoding);
    let no_page = match content_type {
        _ if text.trim().is_empty() => Some("empty"),
        _ if text.starts_with("%PDF-") => Some("application/pdf"),
        _ if is_binary(&text) => Some("binary"),
        None if !html::is_html(&text) => Some("unknown_type"),
        _ => None,
    };
    if let Some(kind) = no_page {
        pass_over(record, kind, batch);
        return Ok(());
    }
    let is_short = body.is_cut || block_bytes < record.stated_length;
    let values = [
        ("id", record.headers.get("WARC-Record-ID")),
        ("url", url(record)),
        ("date", record.headers.get("WARC-Date")),
        ("content_type", Some(content_type.unwrap_or("text/html"))),
        ("truncated", record.headers.get("WARC-Truncated").or(is_short.then_some("unspecified"))),
    ];
    let field =
        |(key, value): (&'static str, Option<&str>)| Some((key.into(), quoted(value?).into()));
    let fields = Fields(values.into_iter().filter_map(field).collect());
    record::keep(&text, fields, record.number, batch)?;
    batch.remark_if(block_bytes != record.stated_length, Remark::WrongLength);
    batch.remark_if(had_errors && batch.options.foreign_encoding().is_none(), Remark::Repaired);
    Ok(())
}

/// Returns whether an image or an archive was served as HTML. A stray NUL does not make one.
fn is_binary(text: &str) -> bool {
    let head = &text.as_bytes()[..text.len().min(1024)];
    let controls = head.iter().filter(|byte| **byte < b'\t' || (0x0e..0x1b).contains(*byte));
    controls.count() * 32 > head.len()
}
