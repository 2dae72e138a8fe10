//! Patterns for paths, in which only `**` crosses folders.

use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};

use crate::corpus::read::is_hidden;
use crate::error::{Code, Result};

/// The prefixes of a pattern with more components would take too long to compile.
const MAX_COMPONENTS: usize = 32;

pub struct Glob {
    matcher: GlobMatcher,
    /// The pattern's prefixes, which match the folders on the way to a match. Without them, as when
    /// a brace holds a slash, any folder may lead to one.
    folders: Option<Vec<GlobMatcher>>,
    /// As in a shell, only the parts that spell out a leading dot ask for hidden names.
    dotted: Vec<GlobMatcher>,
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
        let has_dot = |part: &str| {
            let alternatives = part.strip_prefix('{').into_iter().flat_map(|rest| rest.split(','));
            alternatives.chain([part]).any(|name| name.starts_with('.'))
        };
        let parts = pattern.iter().filter(|part| has_dot(&part.to_string_lossy()));
        let dotted = parts.filter_map(|part| compile(Path::new(part)).ok()).collect();
        Ok(Self { matcher: compile(pattern)?, folders, dotted })
    }

    /// Returns whether `path`, from where a search starts, has a hidden part that `glob` does not
    /// ask for.
    pub fn hides(glob: Option<&Self>, path: &Path) -> bool {
        let is_asked_for =
            |name| glob.is_some_and(|glob| glob.dotted.iter().any(|part| part.is_match(name)));
        path.iter().any(|name| is_hidden(&name.to_string_lossy()) && !is_asked_for(name))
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

    /// Returns the start of `pattern` that every match begins with.
    pub fn literal_prefix(pattern: &str) -> &str {
        pattern.split(['*', '?', '[', '{', '\\']).next().unwrap_or_default()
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
