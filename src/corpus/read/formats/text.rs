//! Plain text: the whole file, or its lines, its paragraphs, or what lies between separators.
//!
//! CRLF and CR become LF, as they do when Python opens a text file.

use std::borrow::Cow;

use memchr::memmem::Finder;
use memchr::{memchr2, memrchr};

use crate::corpus::MAX_DOCUMENT_BYTES;
use crate::corpus::meta::quoted;
use crate::corpus::read::detect;
use crate::corpus::read::input::window::{Window, count_line_ends};
use crate::corpus::read::options::{Format, TextUnit};
use crate::corpus::read::output::batch::not_utf8;
use crate::corpus::read::output::notes::Remark;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::reader::Reader;
use crate::error::Result;
use crate::html;

pub const READER: Reader = Reader { extensions: &[], has_magic: None, read };

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    let separator =
        sink.options.separator.as_ref().map(|separator| separator.replace("\r\n", "\n"));
    let separator = separator.as_ref().map(Finder::new);
    let unit = sink.options.documents.unwrap_or(TextUnit::File);
    let mut cutter = Cutter {
        trims: separator.is_some() || unit != TextUnit::File,
        is_data: matches!(sink.claimed, Some(Format::Json | Format::Csv | Format::Tsv)),
        pending: Vec::new(),
        line: 1,
        documents: 0,
        overlong: 0,
    };
    let mut line_start = 0;
    let mut separators = 0;
    loop {
        let before = cutter.pending.len();
        let Some(ends_line) = append_line(&mut input, &mut cutter.pending)? else { break };
        input.memory.reserve_record(cutter.pending.len())?;
        if let Some(separator) = &separator {
            let length = separator.needle().len();
            let mut start = 0;
            let mut from = before.saturating_sub(length - 1);
            while let Some(offset) = separator.find(&cutter.pending[from..]) {
                cutter.emit(start..from + offset, sink)?;
                cutter.line += count_line_ends(separator.needle());
                from += offset + length;
                start = from;
                separators += 1;
            }
            cutter.pending.drain(..start);
        } else if ends_line
            && (unit == TextUnit::Line
                || (unit == TextUnit::Paragraph && is_blank(&cutter.pending[line_start..])))
        {
            // The spaces of a blank line are not the paragraph's.
            let end = if unit == TextUnit::Line { cutter.pending.len() } else { line_start };
            cutter.emit(0..end, sink)?;
            cutter.line += u64::from(unit == TextUnit::Paragraph);
            cutter.pending.clear();
        }
        while cutter.pending.len() > MAX_DOCUMENT_BYTES {
            let end = cut_point(&cutter.pending);
            cutter.emit(0..end, sink)?;
            cutter.pending.drain(..end);
            cutter.overlong += 1;
            line_start = line_start.saturating_sub(end);
        }
        if ends_line {
            line_start = cutter.pending.len();
        }
    }
    let ends_blank = unit == TextUnit::Paragraph && is_blank(&cutter.pending[line_start..]);
    cutter.emit(0..if ends_blank { line_start } else { cutter.pending.len() }, sink)?;

    let is_member = sink.file.member.is_some();
    if cutter.overlong > 0 {
        sink.warn(format!(
            "Text that ran over the 64 MiB of a document was cut {} times, at line ends where \
             there were any. `documents` or `separator` cuts it otherwise.",
            cutter.overlong
        ))?;
    }
    if separator.is_some() && separators == 0 && !is_member {
        sink.warn("The separator is nowhere in the file. In a URL, write a line break as `%0A`.")?;
    }
    if cutter.documents == 0 && is_member {
        sink.submit(0, |batch| batch.pass_over(1, "it is empty".into()))?;
    }
    Ok(())
}

/// Appends the next line, or as much of it as is buffered. Returns whether the line ended, or
/// `None` at the end of the file.
fn append_line(input: &mut Window, pending: &mut Vec<u8>) -> Result<Option<bool>> {
    let ahead = input.peek(1)?;
    let Some(end) = memchr2(b'\n', b'\r', ahead) else {
        let length = ahead.len();
        pending.extend(input.advance(length));
        return Ok((length > 0).then_some(false));
    };
    pending.extend(input.advance(end));
    pending.push(b'\n');
    let line_end = if input.peek(2)?.starts_with(b"\r\n") { 2 } else { 1 };
    input.advance(line_end);
    input.skip_bom()?;
    Ok(Some(true))
}

fn is_blank(text: &[u8]) -> bool {
    text.trim_ascii().is_empty()
}

/// Returns where to end a document that is too long: after a line, else after a word, else after a
/// character.
fn cut_point(text: &[u8]) -> usize {
    let after = |byte| memrchr(byte, &text[..MAX_DOCUMENT_BYTES]).map(|at| at + 1);
    let character =
        (MAX_DOCUMENT_BYTES - 3..=MAX_DOCUMENT_BYTES).rfind(|at| text[*at] & 0xc0 != 0x80);
    after(b'\n').or_else(|| after(b' ')).or(character).unwrap_or(MAX_DOCUMENT_BYTES)
}

struct Cutter {
    /// Whether the line breaks around a document belong to the file rather than to it.
    trims: bool,
    /// Whether it is named like a file of records, and showed no text field.
    is_data: bool,
    pending: Vec<u8>,
    /// The line on which the next document begins.
    line: u64,
    documents: u64,
    overlong: u64,
}

impl Cutter {
    /// Makes a document of this part of what is pending, unless it is blank.
    fn emit(&mut self, range: std::ops::Range<usize>, sink: &mut Sink) -> Result<()> {
        let mut text = &self.pending[range];
        let mut line = self.line;
        self.line += count_line_ends(text);
        if is_blank(text) {
            return Ok(());
        }
        if self.trims {
            let breaks = |bytes: &mut dyn Iterator<Item = &u8>| {
                bytes.take_while(|byte| **byte == b'\n').count()
            };
            let before = breaks(&mut text.iter());
            let after = breaks(&mut text.iter().rev());
            text = &text[before..text.len() - after];
            line += before as u64;
        }
        self.documents += 1;
        let text = text.to_vec();
        let is_data = self.is_data;
        sink.submit(text.len(), move |batch| {
            let text = match simdutf8::compat::from_utf8(&text) {
                Ok(text) => Cow::from(text),
                // A page says its own encoding.
                Err(_) if detect::is_named_html(&batch.file.name) => {
                    let (text, had_errors) = html::decode(&text, None);
                    batch.remark_if(had_errors, Remark::Repaired);
                    text
                }
                Err(error) => {
                    return batch.skip(
                        line + count_line_ends(&text[..error.valid_up_to()]),
                        not_utf8(&text, error),
                    );
                }
            };
            batch.record(line, |batch| {
                let meta = batch
                    .file
                    .member
                    .as_ref()
                    .map_or("{}".into(), |path| format!("{{\"path\":{}}}", quoted(path)));
                batch.keep(line, None, &text, &meta)?;
                batch.notes.text_members += u64::from(batch.file.member.is_some());
                batch.remark_if(is_data, Remark::DataAsText);
                Ok(())
            })
        })
    }
}
