//! WET: the WARC files in which Common Crawl publishes the text that it extracted.

use crate::corpus::Fields;
use crate::corpus::meta::quoted;
use crate::corpus::read::input::window::Window;
use crate::corpus::read::output::batch::{Batch, Reason, decode};
use crate::corpus::read::output::notes::Remark;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::record;
use crate::corpus::read::parse::warc_record::{Record, begins_file};
use crate::corpus::read::reader::Reader;
use crate::corpus::read::refusal::{damaged, refusal};
use crate::error::{Result, excerpt};

pub const READER: Reader = Reader { extensions: &["wet"], has_magic: Some(begins_file), read };

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    for number in 1.. {
        let Some(record) = Record::read(&mut input, number)? else { break };
        if !["warcinfo", "conversion"].contains(&&*record.kind) {
            return Err(refusal(format!(
                "It has `{}` records, which a WET file does not. To read its pages, set \
                 `format=warc`.",
                excerpt(&record.kind, 20)
            )));
        }
        let body = record.block(&mut input)?.to_vec();
        if body.len() < record.stated_length && input.peek(1)?.is_empty() {
            return Err(damaged(format!("record {number} is shorter than its `Content-Length`")));
        }
        if record.kind == "conversion" {
            sink.submit(record.header_bytes + body.len(), move |batch| {
                batch.record(number, |batch| {
                    keep(&record.headers.0, &body, number, batch)?;
                    batch.remark_if(body.len() != record.stated_length, Remark::WrongLength);
                    Ok(())
                })
            })?;
        }
    }
    Ok(())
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
