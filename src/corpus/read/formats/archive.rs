//! Tar and zip. Each member is read as a file of its own, and nothing is ever written by its name.

use std::io::{BufReader, Read};
use std::sync::Arc;

use super::{Format, Outcome};
use crate::corpus::read::batch::Source;
use crate::corpus::read::limits::Count;
use crate::corpus::read::sink::Sink;
use crate::corpus::read::window::Window;
use crate::corpus::read::{clutter, damaged, refusal, unreadable};
use crate::error::{Code, Result, excerpt};

const DEEPEST: usize = 4;

/// What a member holds, or why it holds no text.
type Member<'a> = Result<Result<&'a mut dyn Read, &'static str>>;

pub fn read_tar(mut input: Window, sink: &mut Sink) -> Result<()> {
    // Tars that `cat` joined follow one another, each after the zeros that end the last.
    loop {
        for entry in tar::Archive::new(&mut input).entries().map_err(unreadable)? {
            let mut entry = entry.map_err(unreadable)?;
            let (path, kind) = (
                String::from_utf8_lossy(&entry.path_bytes()).into_owned(),
                entry.header().entry_type(),
            );
            if kind.is_dir() || kind.is_pax_global_extensions() || path.ends_with('/') {
                continue;
            }
            let member = match kind {
                _ if kind.is_file() || kind.is_contiguous() => Ok(&mut entry as &mut dyn Read),
                _ if kind.is_symlink() || kind.is_hard_link() => Err("it is a link"),
                _ => Err("it is not a regular file"),
            };
            read_member(&path, Ok(member), sink)?;
        }
        let zeros = input.skip_while(|byte| byte == 0)?;
        if input.peek(1)?.is_empty() {
            return if zeros > 0 {
                Ok(())
            } else {
                sink.warn("The tar has no end marker, so it may have been cut short.")
            };
        }
    }
}

pub fn read_zip(input: Window, sink: &mut Sink) -> Result<Outcome> {
    // The index is at the end.
    let mut zip = zip::ZipArchive::new(BufReader::new(sink.spool(input)?)).map_err(damaged)?;
    if zip
        .index_for_name("[Content_Types].xml")
        .or(zip.index_for_name("META-INF/manifest.xml"))
        .is_some()
    {
        return Ok(Outcome::NotText("an Office file; save it as CSV or plain text"));
    }
    if zip.has_duplicate_names() {
        // The library would show only the last of them.
        return Err(refusal(
            "Several of its members have the same name. Pack it again, with a name for each.",
        ));
    }
    for index in 0..zip.len() {
        let path = zip
            .name_for_index(index)
            .transpose()
            .map_err(damaged)?
            .unwrap_or_default()
            .replace('\\', "/");
        match zip.by_index(index) {
            _ if path.ends_with('/') => {}
            Ok(entry) if entry.is_symlink() => read_member(&path, Ok(Err("it is a link")), sink)?,
            Ok(entry) => read_member(
                &path,
                Ok(Ok(&mut sink.meter.reading(Count::Decompressed, entry))),
                sink,
            )?,
            Err(error) => {
                read_member(&path, Err(refusal(format!("It cannot be opened: {error}."))), sink)?
            }
        }
    }
    Ok(Outcome::Read(Format::Zip))
}

fn read_member(path: &str, member: Member, sink: &mut Sink) -> Result<()> {
    let (path, outer) = (excerpt(path.trim_start_matches("./"), 4096), sink.source.clone());
    let within = outer.member.as_ref().map_or(path.clone(), |outer| format!("{outer}/{path}"));
    sink.source = Arc::new(Source {
        name: format!("{}/{path}", outer.name),
        member: Some(within),
        depth: outer.depth + 1,
    });
    let submitted = sink.submitted;
    let passed_over = match (clutter(&path), member) {
        (Some(why), _) | (None, Ok(Err(why))) => Ok(Some(why.to_owned())),
        _ if outer.depth == DEEPEST => {
            Err(refusal(format!("It lies within more than {DEEPEST} archives.")))
        }
        (None, member) => member
            .and_then(|input| super::read(input.expect("matched above"), sink))
            .map(|outcome| match outcome {
                Outcome::Read(_) => None,
                Outcome::NotText(what) => {
                    Some(format!("it is {}", what.split([';', ',']).next().unwrap_or(what)))
                }
            }),
    };
    let result = match passed_over {
        Ok(None) => Ok(()),
        Ok(Some(why)) => sink.submit(0, |batch| batch.pass_over(1, why)),
        Err(error) if error.code != Code::UnreadableFile => Err(error),
        // A member that gave nothing is one bad record. One that gave a part cannot be taken back.
        Err(error) if sink.submitted == submitted => {
            sink.submit(0, move |batch| batch.skip(1, error.detail.trim_end_matches('.').into()))
        }
        Err(error) => Err(refusal(format!("Its member `{path}` is unreadable. {error}"))),
    };
    sink.source = outer;
    result
}
