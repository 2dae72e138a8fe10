//! Finds the files that the arguments of `run` name.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use serde::Serialize;

use super::folder::OWN_FOLDER;
use super::input_report::{PassedOverFile, RefusedFile};
use crate::corpus::read::clutter;
use crate::corpus::{Glob, Skip, walk};
use crate::error::{Code, Result};
use crate::name::FileName;

/// Describes a file to upload. Its JSON is hashed into the corpus's name, so it must not change.
#[derive(Serialize)]
pub struct Input {
    #[serde(skip)]
    pub path: PathBuf,
    /// The file has this name in the corpus.
    pub name: String,
    pub bytes: u64,
    pub modified: SystemTime,
}

#[derive(Default)]
pub struct FoundFiles {
    /// Lists each file once, in order of name.
    pub inputs: Vec<Input>,
    pub unopened: Vec<RefusedFile>,
    pub passed_over: Vec<PassedOverFile>,
}

/// Expands folders and globs. Fails if an argument gives no file that can be opened.
pub fn find(arguments: &[PathBuf], takes_hidden: bool) -> Result<FoundFiles> {
    let mut by_real_path = BTreeMap::<PathBuf, Input>::new();
    let mut unopened = Vec::new();
    let mut passed_over = Vec::new();
    for argument in arguments {
        let invalid = |why: &dyn std::fmt::Display| {
            Code::InvalidRequest.error(format!("cannot read {}: {why}", argument.display()))
        };
        let argument: PathBuf = Path::new(".").join(argument).components().collect();
        let (start, glob) = Glob::split(&argument, argument.exists())?;
        let kind = start.metadata().map_err(|error| invalid(&error))?.file_type();
        if !kind.is_dir() && !kind.is_file() {
            return Err(invalid(
                &"it is no regular file. A pipe must be saved to one first, so that the run can \
                  resume",
            ));
        }
        let no_match = if glob.is_some() {
            "no file matches. In a glob, only `**` crosses folders"
        } else {
            "it holds no files"
        };

        let mut has_input = false;
        let mut first_cause = None;
        for (path, metadata) in walk(Path::new(""), start, glob, takes_hidden, skip_reason) {
            let name = name_in_corpus(&path);
            let bytes = metadata.as_ref().map_or(0, |file| file.len());
            let opened = metadata.and_then(|file| {
                let open = || {
                    File::open(&path)
                        .and(path.canonicalize())
                        .and_then(|real_path| Ok((real_path, file.modified()?)))
                };
                open().map_err(|error| {
                    Skip::of_error(&error, format!("it cannot be opened: {error}"))
                })
            });
            has_input |= opened.is_ok();
            match opened {
                Ok((real_path, modified)) => match by_real_path.entry(real_path) {
                    Entry::Vacant(entry) => {
                        entry.insert(Input { path, name, bytes, modified });
                    }
                    Entry::Occupied(first) if first.get().name == name => {}
                    Entry::Occupied(first) => {
                        let reason = format!("it is the same file as `{}`", first.get().name);
                        passed_over.push(PassedOverFile { name, reason });
                    }
                },
                Err(Skip::PassedOver(reason)) => {
                    first_cause.get_or_insert_with(|| format!("`{name}`: {reason}"));
                    passed_over.push(PassedOverFile { name, reason });
                }
                Err(failure @ Skip::Failed(_)) => failure.check(&name)?,
                Err(Skip::Unreadable(why)) => {
                    let reason = format!("`{name}`: {why}");
                    first_cause.get_or_insert_with(|| reason.clone());
                    unopened.push(RefusedFile { name, bytes, reason });
                }
            }
        }
        if !has_input {
            return Err(invalid(&first_cause.as_deref().unwrap_or(no_match)));
        }
    }
    let inputs = by_real_path.into_values().sorted_by(|a, b| a.name.cmp(&b.name)).collect();
    Ok(FoundFiles { inputs, unopened, passed_over })
}

/// Returns why an entry is not an input. One that the user named itself always is.
fn skip_reason(entry: &walkdir::DirEntry, _: &Path) -> Option<Skip> {
    let is_output = entry.path().join(OWN_FOLDER).exists();
    let why = clutter(&entry.file_name().to_string_lossy())
        .or(is_output.then_some("it is the output of a run"));
    why.filter(|_| entry.depth() > 0).map(|why| Skip::PassedOver(why.into()))
}

/// Returns the path as a name. If a corpus would refuse it, its bytes are escaped rather than
/// replaced, so that different paths keep different names.
fn name_in_corpus(path: &Path) -> String {
    let path = path.strip_prefix(".").unwrap_or(path);
    match path.to_str().map(|name| FileName::try_from(name.to_owned())) {
        Some(Ok(name)) => name.to_string(),
        _ => path.as_os_str().as_encoded_bytes().escape_ascii().to_string(),
    }
}
