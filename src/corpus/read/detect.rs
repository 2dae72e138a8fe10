//! Detects a file's format from its first bytes and its name.

use std::fmt;

use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::input::decompress;
use super::input::window::lines;
use super::output::batch::InputFile;
use super::parse::layout::Layout;
use super::parse::{lenient, record, warc_record};
use super::reader::HEAD_BYTES;
use super::{Format, ReadOptions};

/// Returns the extension in lower case, ignoring those of compression.
fn extension(name: &str) -> Option<String> {
    let name = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase();
    let parts = name
        .split('.')
        .skip(1)
        .filter(|part| !part.is_empty() && !decompress::EXTENSIONS.contains(part));
    parts.last().map(str::to_owned)
}

/// Returns the format that the name claims.
pub fn by_name(name: &str) -> Option<Format> {
    let extension = extension(name)?;
    Format::ALL.iter().copied().find(|format| format.reader().extensions.contains(&&*extension))
}

/// Guesses how much text a file of this name and size holds. One whose name claims no format may be
/// an image, and counts for nothing.
pub fn estimate_text_bytes(name: &str, bytes: u64) -> f64 {
    let extension = name.rsplit('.').next().unwrap_or_default().to_ascii_lowercase();
    let expansion = match by_name(name) {
        None => 0.0,
        Some(_) if decompress::EXTENSIONS.contains(&&*extension) => 2.5,
        Some(Format::Parquet) => 1.5,
        Some(_) => 1.0,
    };
    bytes as f64 * expansion
}

/// Returns the format whose magic bytes `head` begins with.
pub fn by_magic(head: &[u8]) -> Option<Format> {
    Format::ALL
        .iter()
        .copied()
        .find(|format| format.reader().has_magic.is_some_and(|has| has(head)))
}

/// Tells WET from WARC, which begin alike.
pub fn warc_kind(name: &str, head: &[u8]) -> Format {
    match warc_record::first_type(&head[..head.len().min(HEAD_BYTES)]).as_deref() {
        Some("conversion") => Format::Wet,
        None if by_name(name) != Some(Format::Warc) => Format::Wet,
        _ => Format::Warc,
    }
}

pub fn is_named_html(name: &str) -> bool {
    matches!(extension(name).as_deref(), Some("html" | "htm" | "xhtml"))
}

/// Describes the file, if it is not text. `head` must already be decoded.
pub fn binary(head: &[u8]) -> Option<&'static str> {
    match head {
        [b'%', b'P', b'D', b'F', b'-', ..] => Some("a PDF; extract its text first"),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("an Office file; save it as CSV or plain text"),
        [b'7', b'z', 0xbc, 0xaf, ..]
        | [b'R', b'a', b'r', b'!', 0x1a, ..]
        | [0x04, 0x22, 0x4d, 0x18, ..] => {
            Some("packed as 7z, RAR or LZ4; use tar or zip, with gzip, zstd, bzip2 or xz")
        }
        // Git uses the same test.
        _ if head[..head.len().min(8000)].contains(&0) => Some(
            "binary, since it has NUL bytes; if it is UTF-16 text, name that with `encoding`, or \
             else set `format`",
        ),
        _ => None,
    }
}

/// Detects the format of text whose name claims none. A member of an archive is read as records
/// only on clear evidence.
pub fn by_content(file: &InputFile, head: &[u8], options: &ReadOptions) -> Format {
    let is_member = file.depth > 0;
    let opening = head
        .iter()
        .copied()
        .filter(|byte| is_member || !byte.is_ascii_whitespace())
        .take(2)
        .collect::<Vec<_>>();
    let is_json = || match &opening[..] {
        b"{\"" if is_member => json_has_text(head, options),
        b"{\"" | b"[{" => {
            !is_member && (extension(&file.name).is_none() || json_has_text(head, options))
        }
        _ => false,
    };
    let is_convincing =
        || Layout::find(head, None, options).is_ok_and(|layout| layout.is_convincing);
    let is_table = || match is_member {
        true => (options.text_field.is_some() || options.columns.is_some()) && is_convincing(),
        false => options.columns.is_some() || is_convincing(),
    };
    if options.cuts_text() || is_named_html(&file.name) {
        Format::Text
    } else if is_json() {
        json_kind(head)
    } else if is_table() {
        Format::Csv
    } else {
        Format::Text
    }
}

/// Detects whether JSON has a record on each line, or is laid out freely.
pub fn json_kind(head: &[u8]) -> Format {
    let is_whole = |line: &&[u8]| {
        let line = String::from_utf8_lossy(line);
        let line = lenient::repair(&line).unwrap_or(line.into_owned());
        serde_json::Deserializer::from_str(&line)
            .into_iter::<IgnoredAny>()
            .next()
            .is_some_and(|value| value.is_ok())
    };
    let mut lines = lines(head)
        .skip_while(|line| !matches!(line.trim_ascii().first(), Some(b'{' | b'[')))
        .filter(|line| !line.trim_ascii().is_empty());
    let Some(first) = lines.next().map(<[u8]>::trim_ascii) else {
        return if head.trim_ascii().starts_with(b"\"") { Format::Json } else { Format::Jsonl };
    };
    // A first line that is bad in itself must not decide for a whole file of good ones.
    let mut rest = lines.take(3).peekable();
    let records_follow = rest.clone().any(|line| line.starts_with(b"{\""));
    let is_jsonl = match first[0] {
        b'[' => is_whole(&first) && records_follow,
        _ if rest.peek().is_some_and(|second| second.trim_ascii().starts_with(b"\"")) => {
            is_whole(&first)
        }
        _ => is_whole(&first) || records_follow || rest.peek().is_none(),
    };
    if is_jsonl { Format::Jsonl } else { Format::Json }
}

/// Returns whether the first object in `head`, which may be cut off, has the text field.
pub fn json_has_text(head: &[u8], options: &ReadOptions) -> bool {
    struct Keys<'a>(&'a mut Vec<String>);

    impl<'de> Visitor<'de> for Keys<'_> {
        type Value = ();

        fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
            f.write_str("a JSON object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
            while let Some(key) = map.next_key()? {
                self.0.push(key);
                map.next_value::<IgnoredAny>()?;
            }
            Ok(())
        }
    }

    let head = String::from_utf8_lossy(head);
    let head = lenient::repair(&head).unwrap_or(head.into_owned());
    let mut keys = Vec::new();
    // Even if parsing fails, the keys before the failure are known.
    let _ = serde_json::Deserializer::from_str(head.trim_start().trim_start_matches('['))
        .deserialize_map(Keys(&mut keys));
    let is_parent = |key: &String| {
        options.text_field.as_ref().is_some_and(|path| path.starts_with(&format!("{key}.")))
    };
    record::find_text(keys.iter().map(String::as_str), options).is_some()
        || keys.iter().any(is_parent)
}
