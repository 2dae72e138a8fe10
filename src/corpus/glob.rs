//! Patterns for paths, in which only `**` crosses folders.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::error::{Code, Result};

pub struct Glob {
    matcher: GlobMatcher,
    /// The most parts in a path that it matches.
    depth: usize,
}

impl Glob {
    pub fn new(pattern: &Path) -> Result<Self> {
        let text = pattern.to_string_lossy();
        let glob = GlobBuilder::new(&text).literal_separator(true).build().map_err(|error| {
            Code::InvalidRequest.error(format!("`{text}` is not a valid glob: {}.", error.kind()))
        })?;
        let depth = if text.contains("**") { usize::MAX } else { pattern.components().count() };
        Ok(Self { matcher: glob.compile_matcher(), depth })
    }

    /// Where a walk for `path` starts, and its pattern if it has one. A path that `exists` has none.
    pub fn split(path: &Path, exists: bool) -> Result<(PathBuf, Option<Self>)> {
        let start: PathBuf = path
            .iter()
            .take_while(|part| exists || !Self::is_pattern(&part.to_string_lossy()))
            .collect();
        let glob = (start != path).then(|| Self::new(path)).transpose()?;
        Ok((start, glob))
    }

    pub fn is_pattern(part: &str) -> bool {
        part.contains(['*', '?', '[', '{'])
    }

    /// Whether it matches `path`, or a folder that holds it.
    pub fn matches(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.matcher.is_match(path))
    }

    /// Whether nothing in `folder` can match.
    pub fn rules_out(&self, folder: &Path) -> bool {
        folder.components().count() >= self.depth && !self.matches(folder)
    }
}
