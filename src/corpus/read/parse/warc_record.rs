//! Cuts a WARC file into records. WET files are WARC files too.
//!
//! Files that were edited or made by hand have LF for CRLF and lengths that no longer hold, which
//! the WARC libraries refuse, so the little framing that there is is read here.

use memchr::memmem;

use crate::corpus::read::input::memory::ORDINARY_RECORD_BYTES;
use crate::corpus::read::input::window::{Window, lines};
use crate::corpus::read::reader::MAX_RECORD_BYTES;
use crate::corpus::read::refusal::damaged;
use crate::error::{Error, Result};

const MAX_HEADER_BYTES: usize = 1 << 20;
const VERSION_LINE_BYTES: usize = 16;

fn begins_record(bytes: &[u8]) -> bool {
    matches!(
        bytes.strip_prefix(b"WARC/"),
        Some([b'1', b'.', _, b'\r' | b'\n', ..] | [b'0', b'.', _, _, b'\r' | b'\n', ..])
    )
}

pub fn begins_file(head: &[u8]) -> bool {
    begins_record(head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start())
}

/// Returns the type of the first record in `head` that is not about the file itself.
pub fn first_type(mut head: &[u8]) -> Option<String> {
    loop {
        let (headers, length) = Headers::parse(head.trim_ascii_start())?;
        match headers.get("WARC-Type")? {
            "warcinfo" => head = &head.trim_ascii_start()[length - 1..],
            kind => return Some(kind.into()),
        }
        head = &head[next_record(head)?..];
    }
}

/// The named fields of a WARC record or an HTTP message, which have the same syntax.
pub struct Headers(pub Vec<(String, String)>);

impl Headers {
    /// Parses the fields after the first line of `bytes`. Also returns the length up to and
    /// including the blank line that ends them.
    pub fn parse(bytes: &[u8]) -> Option<(Self, usize)> {
        let length = memchr::memchr_iter(b'\n', bytes).find_map(|at| match bytes[at + 1..] {
            [b'\n', ..] => Some(at + 2),
            [b'\r', b'\n', ..] => Some(at + 3),
            _ => None,
        })?;
        let mut fields = Vec::<(String, String)>::new();
        for line in lines(&bytes[..length.min(MAX_HEADER_BYTES)]).skip(1) {
            let line = String::from_utf8_lossy(line);
            match (fields.last_mut(), line.split_once(':')) {
                (Some((_, value)), _) if line.starts_with([' ', '\t']) => {
                    value.extend([if value.is_empty() { "" } else { " " }, line.trim()]);
                }
                (_, Some((key, value))) => fields.push((key.trim().into(), value.trim().into())),
                _ => {}
            }
        }
        Some((Self(fields), length))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let named = self.0.iter().find(|(key, _)| key.eq_ignore_ascii_case(name));
        named.map(|(_, value)| value.as_str())
    }
}

/// A record whose header has been read, and whose block comes next in the input.
pub struct Record {
    /// Records are counted from 1.
    pub number: u64,
    pub kind: String,
    pub headers: Headers,
    pub header_bytes: usize,
    pub stated_length: usize,
}

fn broken(number: u64, what: &str) -> Error {
    damaged(format!("record {number} {what}"))
}

impl Record {
    /// Reads the next record's header, unless the file has ended.
    pub fn read(input: &mut Window, number: u64) -> Result<Option<Self>> {
        input.skip_bom()?;
        input.skip_while(|byte| byte.is_ascii_whitespace())?;
        match input.peek(VERSION_LINE_BYTES)? {
            [] => return Ok(None),
            ahead if begins_record(ahead) => {}
            _ => return Err(broken(number, "does not begin with `WARC/1.0`")),
        }
        let (headers, header_bytes) = input
            .scan(MAX_HEADER_BYTES, |bytes, _| Headers::parse(bytes))?
            .ok_or_else(|| broken(number, "has no end to its header"))?;
        input.advance(header_bytes);
        let kind = headers.get("WARC-Type").ok_or_else(|| broken(number, "has no `WARC-Type`"))?;
        let stated_length = headers
            .get("Content-Length")
            .and_then(|length| length.parse().ok())
            .ok_or_else(|| broken(number, "has no `Content-Length`"))?;
        Ok(Some(Self { number, kind: kind.into(), headers, header_bytes, stated_length }))
    }

    /// Reads the block. If `Content-Length` is wrong, the block runs to the next record or the end.
    pub fn block<'a>(&self, input: &'a mut Window) -> Result<&'a [u8]> {
        let length = input
            .scan(MAX_RECORD_BYTES, |bytes, ended| block_length(bytes, self.stated_length, ended))?
            .ok_or_else(|| broken(self.number, "is over 256 MiB long"))?;
        Ok(input.advance(length))
    }

    /// Passes over the block, which may be a video of any size. Returns whether it had its length.
    pub fn skip_block(&self, input: &mut Window) -> Result<bool> {
        if self.stated_length <= ORDINARY_RECORD_BYTES {
            return Ok(self.block(input)?.len() == self.stated_length);
        }
        let mut block = std::io::Read::take(input, self.stated_length as u64);
        Ok(std::io::copy(&mut block, &mut std::io::sink())? == self.stated_length as u64)
    }
}

/// Returns where the first record starts that follows a line end in `bytes`.
fn next_record(bytes: &[u8]) -> Option<usize> {
    memmem::find_iter(bytes, "\nWARC/").map(|at| at + 1).find(|at| begins_record(&bytes[*at..]))
}

/// Returns the `stated` length if the next record or the end comes after it, and else the length up
/// to those.
fn block_length(bytes: &[u8], stated: usize, ended: bool) -> Option<usize> {
    match bytes.get(stated..).map(<[u8]>::trim_ascii_start) {
        Some(after) if begins_record(after) || (after.is_empty() && ended) => return Some(stated),
        after if !ended && after.is_none_or(|after| after.len() < VERSION_LINE_BYTES) => {
            return None;
        }
        _ => {}
    }
    match next_record(bytes) {
        None if ended && bytes.len() < stated => Some(bytes.len()),
        next => Some(bytes[..next.or(ended.then_some(bytes.len()))?].trim_ascii_end().len()),
    }
}
