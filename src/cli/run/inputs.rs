//! The files that `run` was given.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::corpus::read::clutter;
use crate::corpus::{Glob, Skip, walk};
use crate::error::{Code, Result};

#[derive(Serialize)]
pub struct Input {
    #[serde(skip)]
    pub path: PathBuf,
    /// In the corpus.
    pub name: String,
    pub bytes: u64,
    modified: SystemTime,
}

/// Why an entry that was not named itself is no input.
fn passed_over(entry: &walkdir::DirEntry, _: &Path) -> Option<Skip> {
    let is_output = entry.path().join(super::folder::OWN_FOLDER).exists();
    let why = clutter(&entry.file_name().to_string_lossy())
        .or(is_output.then_some("it is the output of a run"));
    why.filter(|_| entry.depth() > 0).map(|why| Skip::PassedOver(why.into()))
}

/// What a corpus cannot have in a name is escaped, so that names stay apart.
fn name_of(path: &Path) -> String {
    let path = path.strip_prefix(".").unwrap_or(path);
    let plain = path.to_str().filter(|name| !name.contains(char::is_control));
    plain.map_or_else(|| path.as_os_str().as_encoded_bytes().escape_ascii().to_string(), Into::into)
}

/// In order of name, each file once, and the name and reason of what was skipped.
pub fn find(arguments: &[PathBuf]) -> Result<(Vec<Input>, Vec<Value>)> {
    let (mut found, mut skipped) = (BTreeMap::<_, Input>::new(), Vec::new());
    for argument in arguments {
        let invalid = |why: &dyn std::fmt::Display| {
            Code::InvalidRequest.error(format!("cannot read {}: {why}", argument.display()))
        };
        let argument: PathBuf = Path::new(".").join(argument).components().collect();
        let (start, glob) = Glob::split(&argument, argument.exists())?;
        let kind = start.metadata().map_err(|error| invalid(&error))?.file_type();
        if !kind.is_dir() && !kind.is_file() {
            return Err(invalid(
                &"it is no regular file. A pipe must be saved to one first, so that the run can resume",
            ));
        }
        let no_match = if glob.is_some() {
            "no file matches. In a glob, only `**` crosses folders"
        } else {
            "it holds no files"
        };
        let (mut has_input, mut first_cause) = (false, None);
        for (path, seen) in walk(Path::new(""), start, glob, passed_over) {
            let (name, bytes) = (name_of(&path), seen.as_ref().map_or(0, |file| file.len()));
            let opened = seen.and_then(|file| {
                let open = || {
                    File::open(&path)
                        .and(path.canonicalize())
                        .and_then(|real| Ok((real, file.modified()?)))
                };
                open().map_err(|error| Skip::Unreadable(format!("it cannot be opened: {error}")))
            });
            has_input |= opened.is_ok();
            match opened.map(|(real, modified)| (found.entry(real), modified)) {
                Ok((Entry::Vacant(place), modified)) => {
                    place.insert(Input { path, name, bytes, modified });
                }
                Ok((Entry::Occupied(first), _)) if first.get().name == name => {}
                Ok((Entry::Occupied(first), _)) => {
                    let why = format!("it is the same file as `{}`", first.get().name);
                    skipped.push(json!({"name": name, "passed_over": why}));
                }
                Err(Skip::PassedOver(why)) => {
                    first_cause.get_or_insert_with(|| format!("`{name}`: {why}"));
                    skipped.push(json!({"name": name, "passed_over": why}));
                }
                Err(Skip::Unreadable(why)) => {
                    let refused = format!("`{name}`: {why}");
                    first_cause.get_or_insert_with(|| refused.clone());
                    skipped.push(json!({"name": name, "bytes": bytes, "refused": refused}));
                }
            }
        }
        if !has_input {
            return Err(invalid(&first_cause.as_deref().unwrap_or(no_match)));
        }
    }
    Ok((found.into_values().sorted_by(|a, b| a.name.cmp(&b.name)).collect(), skipped))
}
