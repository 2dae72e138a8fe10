//! Patterns for paths, in which only `**` crosses folders.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::error::{Code, Result};

/// The prefixes of a pattern with more components would take too long to compile.
const MAX_COMPONENTS: usize = 32;

pub struct Glob {
    matcher: GlobMatcher,
    /// The pattern's prefixes, which match the folders on the way to a match. Without them, as when
    /// a brace holds a slash, any folder may lead to one.
    folders: Option<Vec<GlobMatcher>>,
}

fn compile(pattern: &Path) -> Result<GlobMatcher> {
    let text = pattern.to_string_lossy();
    let glob = GlobBuilder::new(&text).literal_separator(true).build().map_err(|error| {
        Code::InvalidRequest.error(format!("`{text}` is not a valid glob: {}.", error.kind()))
    })?;
    Ok(glob.compile_matcher())
}

impl Glob {
    pub fn new(pattern: &Path) -> Result<Self> {
        let beginnings = || pattern.ancestors().skip(1).map(|part| compile(part).ok()).collect();
        let folders = (pattern.iter().count() <= MAX_COMPONENTS).then(beginnings).flatten();
        Ok(Self { matcher: compile(pattern)?, folders })
    }

    /// Returns where a walk for `path` starts, and its pattern if it has one. A path that `exists`
    /// has none.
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

    /// Returns whether the pattern matches `path`, or a folder that holds it.
    pub fn matches(&self, path: &Path) -> bool {
        path.ancestors().any(|path| self.matcher.is_match(path))
    }

    /// Returns whether anything in `folder` could match.
    pub fn reaches(&self, folder: &Path) -> bool {
        let leads = |folders: &Vec<GlobMatcher>| folders.iter().any(|part| part.is_match(folder));
        self.folders.as_ref().is_none_or(leads) || self.matches(folder)
    }
}
