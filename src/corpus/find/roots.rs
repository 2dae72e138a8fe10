//! The folders that the operator lets callers import from. Nothing outside them can be reached.

use std::fs::File;
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Glob, Skip, walk};
use crate::corpus::read::clutter;
use crate::error::{Code, Error, Result};
use crate::name::FileName;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ImportRoots {
    /// Each root as the operator wrote it, and with its links resolved.
    roots: Vec<(PathBuf, PathBuf)>,
    /// The data directory is never read, even where it lies under a root.
    data_dir: PathBuf,
}

/// A path that a URI matched.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Found {
    /// Its path from its root, which is also its name in the corpus.
    pub name: String,
    pub root: usize,
    /// Its size, or why it will not be read.
    pub bytes: Result<u64, Skip>,
    /// Changes when the file does.
    pub version: String,
}

impl Found {
    /// Returns its size, or zero if it will not be read.
    pub fn size(&self) -> u64 {
        *self.bytes.as_ref().unwrap_or(&0)
    }

    /// Returns the version of a file on a disk.
    pub fn version_of(bytes: u64, modified: std::io::Result<std::time::SystemTime>) -> String {
        format!("{bytes} {:?}", modified.ok())
    }
}

impl ImportRoots {
    pub fn new(roots: &[PathBuf], data_dir: &Path) -> Result<Self> {
        let resolve = |root: &PathBuf| match root.canonicalize() {
            Ok(real) if real.is_dir() => Ok((std::path::absolute(root)?, real)),
            _ => Err(Code::InvalidRequest
                .error(format!("the import root {} is not a folder", root.display()))),
        };
        Ok(Self {
            roots: roots.iter().map(resolve).collect::<Result<_>>()?,
            data_dir: data_dir.canonicalize()?,
        })
    }

    /// Returns what `uri` matches: a file, the files under a folder, or those under the matches of
    /// a glob.
    pub fn find(&self, uri: &str, takes_hidden: bool) -> Result<impl Iterator<Item = Found>> {
        let (root, relative) = self.locate(uri)?;
        let top = &self.roots[root].1;
        let (start, glob) = Glob::split(&relative, top.join(&relative).symlink_metadata().is_ok())?;
        // The deepest part that exists decides, so that the answer does not tell what exists
        // outside.
        let real = top.join(&start).ancestors().find_map(|path| path.canonicalize().ok());
        if real.is_none_or(|real| self.root_of(&real).is_none()) {
            return Err(outside());
        }

        let entries = top.join(&start).exists().then(|| {
            walk(top, start, glob, takes_hidden, |entry, name| self.skip_reason(entry, name))
        });
        Ok(entries.into_iter().flatten().map(move |(name, seen)| {
            let version = seen
                .as_ref()
                .map_or(String::new(), |file| Found::version_of(file.len(), file.modified()));
            let bytes = seen.map(|metadata| metadata.len());
            Found { name: name.to_string_lossy().into(), root, bytes, version }
        }))
    }

    /// Opens a file that was found. Its links are resolved and checked again, in case one has
    /// changed since.
    pub fn open(&self, found: &Found) -> std::io::Result<File> {
        let real = self.roots[found.root].1.join(&found.name).canonicalize()?;
        let (root, within) =
            self.root_of(&real).ok_or_else(|| std::io::Error::other(LEADS_OUTSIDE))?;
        Ok(cap_std::fs::Dir::open_ambient_dir(root, cap_std::ambient_authority())?
            .open(within)?
            .into_std())
    }

    /// Returns the root that `uri` names, and the rest of its path. A relative path is under the
    /// first root.
    fn locate(&self, uri: &str) -> Result<(usize, PathBuf)> {
        if self.roots.is_empty() {
            return Err(Code::Forbidden.error(
                "This server imports nothing. Start it with `--import-root DIR`, or upload the \
                 files.",
            ));
        }
        let path = uri.strip_prefix("file://").unwrap_or(uri);
        if path.is_empty() || path.contains("://") || path.contains('\0') {
            return Err(Code::InvalidRequest.error(
                "`uri` must be a path, a folder or a glob on the server, such as \
                 `/srv/raw/*.jsonl.gz`, or begin with `s3://`.",
            ));
        }
        let path = self.roots[0].1.join(path);
        let under = |(index, (given, real)): (usize, &(PathBuf, PathBuf))| {
            Some((
                index,
                path.strip_prefix(given)
                    .or(path.strip_prefix(real))
                    .ok()?
                    .components()
                    .collect::<PathBuf>(),
            ))
        };
        let located = self.roots.iter().enumerate().find_map(under);
        located
            .filter(|(_, rest)| !rest.components().any(|part| part == Component::ParentDir))
            .ok_or_else(outside)
    }

    /// Returns the root that holds the resolved path `real`, and its path from there.
    fn root_of<'a>(&'a self, real: &'a Path) -> Option<(&'a Path, &'a Path)> {
        let allowed = self.roots.iter().filter(|_| !real.starts_with(&self.data_dir));
        allowed.into_iter().find_map(|(_, root)| Some((&**root, real.strip_prefix(root).ok()?)))
    }

    fn skip_reason(&self, entry: &walkdir::DirEntry, name: &Path) -> Option<Skip> {
        if let Some(why) = clutter(&name.to_string_lossy()) {
            return Some(Skip::PassedOver(why.into()));
        }
        let real = match entry.path().canonicalize() {
            Ok(real) => real,
            Err(error) => {
                return Some(Skip::of_error(&error, format!("it cannot be read: {error}")));
            }
        };
        let why = match name.to_str() {
            _ if real == self.data_dir => {
                return Some(Skip::PassedOver("it is the server's data directory".into()));
            }
            _ if self.root_of(&real).is_none() => LEADS_OUTSIDE,
            None => "its name is not UTF-8",
            // Only the root itself has an empty name.
            Some(name) if !name.is_empty() && FileName::try_from(name.to_owned()).is_err() => {
                "its name is over 1,024 bytes long, or has control characters"
            }
            Some(_) => return None,
        };
        Some(Skip::Unreadable(why.into()))
    }
}

const LEADS_OUTSIDE: &str = "it leads outside the import roots";

fn outside() -> Error {
    Code::Forbidden.error(
        "The path is not under an `--import-root` of this server, has `..` in it, or leads \
         outside by a link.",
    )
}
