//! Zip archives.

use std::io::BufReader;

use crate::corpus::read::input::limits::Count;
use crate::corpus::read::input::window::Window;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::member::Member;
use crate::corpus::read::reader::Reader;
use crate::corpus::read::refusal::{damaged, refusal};
use crate::error::Result;

pub const READER: Reader = Reader {
    extensions: &["zip"],
    has_magic: Some(|head| matches!(head, [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..])),
    read,
};

fn read(input: Window, sink: &mut Sink) -> Result<()> {
    // The index is at the end.
    let mut zip = zip::ZipArchive::new(BufReader::new(sink.spool(input)?)).map_err(damaged)?;
    if ["[Content_Types].xml", "META-INF/manifest.xml"]
        .iter()
        .any(|name| zip.index_for_name(name).is_some())
    {
        sink.not_text = Some("an Office file; save it as CSV or plain text");
        return Ok(());
    }
    if zip.has_duplicate_names() {
        // The library would show only the last of them.
        return Err(refusal(
            "Several of its members have the same name. Pack it again, with a name for each.",
        ));
    }
    // No other layer at the members' depth has this number.
    let count = Count::Decompressed { depth: sink.file.depth + 1, layer: usize::MAX };
    for index in 0..zip.len() {
        let path = zip
            .name_for_index(index)
            .transpose()
            .map_err(damaged)?
            .unwrap_or_default()
            .replace('\\', "/");
        match zip.by_index(index) {
            _ if path.ends_with('/') => {}
            Ok(entry) if entry.is_symlink() => Member::Other("it is a link").read(&path, sink)?,
            Ok(entry) => Member::File(&mut sink.meter.reading(count, entry)).read(&path, sink)?,
            Err(error) => Member::Unopened(refusal(format!("It cannot be opened: {error}.")))
                .read(&path, sink)?,
        }
    }
    Ok(())
}
