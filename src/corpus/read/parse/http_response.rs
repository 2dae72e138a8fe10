//! An HTTP response as a crawler recorded it.

use std::borrow::Cow;
use std::io::Read;

use encoding_rs::Encoding;
use flate2::read::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};

use super::warc_record::Headers;
use crate::corpus::MAX_DOCUMENT_BYTES;
use crate::corpus::read::input::limits::{Count, Meter};
use crate::corpus::read::input::window::lines;
use crate::corpus::read::output::batch::Reason;
use crate::error::{Result, excerpt};

const MAX_CODINGS: usize = 4;
const READ_BYTES: u64 = 1 << 20;

pub struct Response {
    pub status: u16,
    pub headers: Headers,
    /// Where the body begins in the record's block.
    body_start: usize,
}

pub struct Body {
    pub bytes: Vec<u8>,
    /// Whether its chunks or its compression broke off.
    pub is_cut: bool,
}

/// Returns a `Content-Type` without its parameters, in lower case.
pub fn media_type(content_type: &str) -> String {
    content_type.split([';', ',', ' ']).next().unwrap_or("").to_ascii_lowercase()
}

pub fn charset(content_type: &str) -> Option<&'static Encoding> {
    let lower = content_type.to_ascii_lowercase();
    let (_, value) = lower.split_once("charset")?;
    let label = value.split([';', ',']).next()?.trim_matches([' ', '=', '"', '\'']);
    Encoding::for_label_no_replacement(label.as_bytes())
}

impl Response {
    /// Parses the head at the start of `block`, after any such as `100 Continue`.
    pub fn parse(block: &[u8]) -> Option<Self> {
        let mut body_start = 0;
        loop {
            let rest = &block[body_start..];
            let status_line = lines(rest.strip_prefix(b"HTTP/")?).next()?;
            let status =
                status_line.split(|byte| *byte == b' ').filter(|word| !word.is_empty()).nth(1)?;
            let status = std::str::from_utf8(status).ok()?.parse().ok()?;
            let (headers, length) = Headers::parse(rest)?;
            body_start += length;
            if status >= 200 || body_start == block.len() {
                return Some(Self { status, headers, body_start });
            }
        }
    }

    /// Undoes the body's chunks and compression. Some crawlers have done so already and left the
    /// headers as they were, so each is undone only if the bytes bear it out.
    pub fn body(&self, block: &[u8], meter: &Meter) -> Result<Result<Body, Reason>> {
        let mut bytes = Cow::from(block.get(self.body_start..).unwrap_or_default());
        let mut is_cut = false;
        let codings = ["Content-Encoding", "Transfer-Encoding"].map(|name| self.headers.get(name));
        let codings = codings.into_iter().flatten().flat_map(|codings| codings.split(','));
        for coding in codings.rev().take(MAX_CODINGS) {
            let decoded = match &*coding.trim().to_ascii_lowercase() {
                "chunked" => join_chunks(&bytes),
                coding => decoder(coding, &bytes).map(|it| decompress(it, meter)).transpose()?,
            };
            match decoded {
                Some(body) if body.bytes.len() > MAX_DOCUMENT_BYTES => {
                    return Ok(Err("its body is over 64 MiB long".into()));
                }
                Some(body) if body.is_cut && body.bytes.is_empty() => {
                    return Ok(Err(format!(
                        "its `{}` body is damaged",
                        excerpt(coding.trim(), 20)
                    )));
                }
                Some(body) => {
                    is_cut |= body.is_cut;
                    bytes = body.bytes.into();
                }
                None => {}
            }
        }
        Ok(Ok(Body { bytes: bytes.into_owned(), is_cut }))
    }
}

/// Returns `None` if `chunks` does not begin with a chunk.
fn join_chunks(mut chunks: &[u8]) -> Option<Body> {
    let size_of = |chunk: &[u8]| {
        let (line, _) = chunk.split_at(memchr::memchr(b'\n', chunk)? + 1);
        let digits = line.split(|byte| *byte == b';').next()?.trim_ascii();
        Some((line.len(), usize::from_str_radix(std::str::from_utf8(digits).ok()?, 16).ok()?))
    };
    size_of(chunks)?;
    let mut body = Body { bytes: Vec::with_capacity(chunks.len()), is_cut: true };
    while body.is_cut
        && let Some((start, size)) = size_of(chunks)
    {
        let (data, rest) = chunks[start..].split_at(size.min(chunks.len() - start));
        body.bytes.extend(data);
        body.is_cut = size > 0;
        chunks = rest.trim_ascii_start();
    }
    Some(body)
}

/// Returns `None` if `bytes` are not in this coding.
fn decoder<'a>(coding: &str, bytes: &'a [u8]) -> Option<Box<dyn Read + 'a>> {
    // Raw deflate and Brotli have no magic bytes, but neither looks like text.
    let head = &bytes[..bytes.len().min(64)];
    let is_markup = head.contains(&b'<') || head.trim_ascii().is_empty();
    let is_decoded =
        is_markup && head.iter().all(|byte| *byte >= b' ' || byte.is_ascii_whitespace());
    Some(match (coding, bytes) {
        ("gzip" | "x-gzip", [0x1f, 0x8b, ..]) => Box::new(MultiGzDecoder::new(bytes)),
        ("zstd", [0x28, 0xb5, 0x2f, 0xfd, ..]) => Box::new(zstd::Decoder::with_buffer(bytes).ok()?),
        _ if is_decoded => return None,
        // The standard means zlib's format, and some servers send what is inside it.
        ("deflate", [method, flags, ..])
            if method & 0x0f == 8 && u16::from_be_bytes([*method, *flags]) % 31 == 0 =>
        {
            Box::new(ZlibDecoder::new(bytes))
        }
        ("deflate", _) => Box::new(DeflateDecoder::new(bytes)),
        ("br", _) => Box::new(brotli_decompressor::Decompressor::new(bytes, 1 << 16)),
        _ => return None,
    })
}

/// Reads to the end, to the first damage, or to just past the size of a document.
fn decompress(mut decoder: impl Read, meter: &Meter) -> Result<Body> {
    let mut bytes = Vec::new();
    loop {
        let before = bytes.len();
        meter.memory.reserve_record(before + READ_BYTES as usize)?;
        let is_cut = decoder.by_ref().take(READ_BYTES).read_to_end(&mut bytes).is_err();
        meter.add(Count::Decoded, bytes.len() - before)?;
        if is_cut || bytes.len() == before || bytes.len() > MAX_DOCUMENT_BYTES {
            return Ok(Body { bytes, is_cut });
        }
    }
}
