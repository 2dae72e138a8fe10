//! The files that `run` was given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};

use crate::corpus::read::clutter;
use crate::corpus::{Glob, Seen, walk};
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
fn passed_over(entry: &walkdir::DirEntry, _: &Path) -> Option<&'static str> {
    let is_output = entry.path().join(super::folder::OWN_FOLDER).exists();
    clutter(&entry.file_name().to_string_lossy())
        .or(is_output.then_some("it is the output of a run"))
        .filter(|_| entry.depth() > 0)
}

/// In order of name, each file once, and the name and reason of what was passed over.
pub fn find(arguments: &[PathBuf]) -> Result<(Vec<Input>, Vec<Value>)> {
    let (mut found, mut passed) = (BTreeMap::new(), Vec::new());
    for argument in arguments {
        let invalid = |why: &dyn std::fmt::Display| {
            Code::InvalidRequest.error(format!("cannot read {}: {why}", argument.display()))
        };
        let argument: PathBuf = Path::new(".").join(argument).components().collect();
        let (start, glob) = Glob::split(&argument, argument.exists())?;
        start.metadata().map_err(|error| invalid(&error))?;
        let mut matches = 0;
        for (path, seen) in walk(Path::new(""), start.clone(), glob, passed_over) {
            let name: String = path.strip_prefix(".").unwrap_or(&path).to_string_lossy().into();
            match seen {
                Seen::File(metadata) => {
                    let (real, bytes, modified) =
                        (path.canonicalize()?, metadata.len(), metadata.modified()?);
                    found.entry(real).or_insert(Input { path, name, bytes, modified });
                    matches += 1;
                }
                Seen::PassedOver(why) => passed.push(json!({"name": name, "passed_over": why})),
                Seen::Unreadable(why) if path == start => return Err(invalid(&why)),
                Seen::Unreadable(why) => {
                    let refused = format!("`{name}` cannot be read: {why}");
                    passed.push(json!({"name": name, "refused": refused}));
                }
            }
        }
        if matches == 0 {
            return Err(invalid(
                &"it names no regular file. A pipe must be saved to one first, so that the run can resume",
            ));
        }
    }
    Ok((found.into_values().sorted_by(|a, b| a.name.cmp(&b.name)).collect(), passed))
}
