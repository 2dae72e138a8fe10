//! JSON Lines: one object on each line.

use std::io::{self, BufRead, BufReader, Read};

use memchr::{memchr_iter, memchr2, memrchr};

use super::batch::Batch;
use super::writer::Sink;
use super::{lenient, record, unreadable};
use crate::corpus::{Fields, LONGEST_DOCUMENT};
use crate::error::Result;

/// Escapes can make a line three times as long as its text.
const LONGEST_LINE: usize = 4 * LONGEST_DOCUMENT;

pub fn read(input: impl Read, sink: &mut Sink) -> Result<()> {
    let mut input = BufReader::with_capacity(1 << 16, input);
    let mut next_line = 1;
    while !sink.is_stopped() {
        let (chunk, overlong) = whole_lines(&mut input, sink.wanted_bytes()).map_err(unreadable)?;
        if chunk.is_empty() && !overlong {
            break;
        }
        let first_line = next_line;
        next_line += count_line_ends(&chunk) + u64::from(overlong);
        sink.submit(move |batch| {
            lines(&chunk)
                .zip(first_line..)
                .for_each(|(line, number)| parse_line(line, number, batch));
            if overlong {
                batch.skip(next_line - 1, "the line is over 256 MiB long".into());
            }
        });
    }
    Ok(())
}

/// About `wanted` bytes of whole lines, and whether an overlong line after them was passed over.
fn whole_lines(input: &mut impl BufRead, wanted: usize) -> io::Result<(Vec<u8>, bool)> {
    let mut chunk = Vec::with_capacity(wanted + (1 << 16));
    input.take(wanted as u64).read_to_end(&mut chunk)?;
    let rest = input.take(LONGEST_LINE as u64).read_until(b'\n', &mut chunk)?;
    let overlong = rest == LONGEST_LINE && !chunk.ends_with(b"\n");
    if overlong {
        input.skip_until(b'\n')?;
        chunk.truncate(memrchr(b'\n', &chunk).map_or(0, |end| end + 1));
    }
    Ok((chunk, overlong))
}

fn count_line_ends(chunk: &[u8]) -> u64 {
    let lone_returns = memchr_iter(b'\r', chunk).filter(|at| chunk.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', chunk).count() + lone_returns.count()) as u64
}

/// Lines that end in LF, CRLF or CR.
fn lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (line, after) = rest.split_at(memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
        rest = after.strip_prefix(b"\r\n").or(after.get(1..)).unwrap_or_default();
        Some(line)
    })
}

/// A line may hold several objects, as where `cat` joined files that lacked a final newline.
fn parse_line(line: &[u8], number: u64, batch: &mut Batch) {
    let line = match simdutf8::compat::from_utf8(line) {
        Ok(line) => line,
        Err(error) => {
            let at = error.valid_up_to();
            let reason = format!(
                "byte {} (0x{:02x}) is not UTF-8; if the file has another encoding, name it with `encoding`",
                at + 1,
                line[at]
            );
            return batch.skip(number, reason);
        }
    };
    let mended = lenient::mend(line);
    let mut rest = mended.as_deref().unwrap_or(line);
    let replaced =
        mended.is_some() || (batch.options.encoding.is_some() && line.contains('\u{fffd}'));
    loop {
        // Joined files leave byte-order marks in the middle, and DOS ends a file with Ctrl-Z.
        rest = rest
            .trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}' || c == '\u{1a}');
        let mut objects = serde_json::Deserializer::from_str(rest).into_iter::<Fields>();
        match objects.next() {
            None => return,
            Some(Err(error)) => return batch.skip(number, describe(&error, rest)),
            Some(Ok(fields)) => match record::keep(fields, number, batch) {
                Ok(()) => batch.notes.mended += u64::from(replaced),
                Err(reason) => batch.skip(number, reason),
            },
        }
        rest = &rest[objects.byte_offset()..];
    }
}

fn describe(error: &serde_json::Error, line: &str) -> String {
    if line.contains('\0') {
        "it holds NUL bytes; if the file is UTF-16, name that with `encoding`".into()
    } else if !line.starts_with('{') {
        "it is not a JSON object".into()
    } else if error.is_eof() {
        "its JSON is cut short".into()
    } else {
        format!("it is not valid JSON: {}", error.to_string().replace(" line 1", ""))
    }
}
