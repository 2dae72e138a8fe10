//! The files that `run` was given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use serde::Serialize;
use serde_json::{Value, json};
use walkdir::WalkDir;

use crate::corpus::Glob;
use crate::corpus::read::clutter;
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
fn passed_over(entry: &walkdir::DirEntry) -> Option<&'static str> {
    let is_output = entry.path().join(super::folder::OWN_FOLDER).exists();
    clutter(&entry.file_name().to_string_lossy())
        .or(is_output.then_some("it is the output of a run"))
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
        let (mut walk, mut matches) =
            (WalkDir::new(&start).follow_links(true).sort_by_file_name().into_iter(), 0);
        let is_match = |path: &Path| glob.as_ref().is_none_or(|glob| glob.matches(path));
        while let Some(entry) = walk.next() {
            let entry = match entry {
                Err(error) => {
                    let why = error
                        .io_error()
                        .map_or("its links form a loop".into(), ToString::to_string);
                    match error.path().filter(|_| error.depth() > 0) {
                        None => return Err(invalid(&why)),
                        Some(path) if is_match(path) => passed.push(json!({"name": path.to_string_lossy(), "refused": format!("`{}` cannot be read: {why}", path.display())})),
                        Some(_) => {}
                    }
                    continue;
                }
                Ok(entry) => entry,
            };
            let (path, fault) = (entry.path(), passed_over(&entry).filter(|_| entry.depth() > 0));
            let name: String = path.strip_prefix(".").unwrap_or(path).to_string_lossy().into();
            if entry.file_type().is_dir()
                && (fault.is_some() || glob.as_ref().is_some_and(|glob| glob.rules_out(path)))
            {
                walk.skip_current_dir();
            }
            if let Some(why) = fault {
                passed.extend(is_match(path).then(|| json!({"name": name, "passed_over": why})));
            } else if entry.file_type().is_file() && is_match(path) {
                let metadata = entry.metadata().map_err(|error| invalid(&error))?;
                let input = Input {
                    path: path.into(),
                    name,
                    bytes: metadata.len(),
                    modified: metadata.modified()?,
                };
                found.entry(path.canonicalize()?).or_insert(input);
                matches += 1;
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
