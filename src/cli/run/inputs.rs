//! The files that `run` was given.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use itertools::Itertools;
use serde::Serialize;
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

/// In order of name, each file once. What is under `out`, or in the output of another run, is no input.
pub fn find(arguments: &[PathBuf], out: &Path) -> Result<Vec<Input>> {
    let (out, mut found) = (out.canonicalize().ok(), BTreeMap::new());
    for argument in arguments {
        let invalid = |why: &dyn std::fmt::Display| {
            Code::InvalidRequest.error(format!("cannot read {}: {why}", argument.display()))
        };
        let argument: PathBuf = Path::new(".").join(argument).components().collect();
        let is_literal = argument.exists();
        let start: PathBuf = argument
            .iter()
            .take_while(|part| is_literal || !Glob::is_pattern(&part.to_string_lossy()))
            .collect();
        let glob = (start != argument).then(|| Glob::new(&argument)).transpose()?;
        let is_input = |entry: &walkdir::DirEntry| {
            let is_output = || {
                entry.path().canonicalize().ok() == out
                    || entry.path().join(super::folder::OWN_FOLDER).exists()
            };
            entry.depth() == 0
                || (clutter(&entry.file_name().to_string_lossy()).is_none()
                    && !(entry.file_type().is_dir() && is_output()))
        };
        let mut matches = 0;
        for entry in WalkDir::new(&start)
            .follow_links(true)
            .sort_by_file_name()
            .into_iter()
            .filter_entry(is_input)
        {
            let is_match = |path: &Path| glob.as_ref().is_none_or(|glob| glob.matches(path));
            let entry = match entry {
                Err(error) if error.path().is_none_or(is_match) => return Err(invalid(&error)),
                Ok(entry) if entry.file_type().is_file() && is_match(entry.path()) => entry,
                _ => continue,
            };
            let (path, metadata) =
                (entry.path().to_owned(), entry.metadata().map_err(|error| invalid(&error))?);
            let name = path.strip_prefix(".").unwrap_or(&path).to_string_lossy().into();
            found.entry(path.canonicalize()?).or_insert(Input {
                path,
                name,
                bytes: metadata.len(),
                modified: metadata.modified()?,
            });
            matches += 1;
        }
        if matches == 0 {
            return Err(invalid(&"it names no regular file"));
        }
    }
    Ok(found.into_values().sorted_by(|a, b| a.name.cmp(&b.name)).collect())
}
