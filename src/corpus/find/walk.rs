//! Finds the files in a folder, or those that a glob matches.

use std::io;
use std::path::{Path, PathBuf};

use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, Metadata, WalkDir};

use super::Glob;
use crate::corpus::read::HIDDEN_REASON;
use crate::error::{Error, Result};

/// Why a file gives no documents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Skip {
    /// The file may hold documents, so a `strict` import fails on it.
    Unreadable(String),
    PassedOver(String),
    /// The disk or the network failed, and may work again. The file must not be left out for that.
    Failed(String),
}

impl Skip {
    /// Tells the errors that are the file's own from those that pass.
    pub fn of_error(error: &io::Error, reason: String) -> Self {
        use Errno as E;
        let lasting = [E::NOENT, E::ACCESS, E::PERM, E::LOOP, E::NOTDIR, E::ISDIR, E::NAMETOOLONG];
        match Errno::from_io_error(error).is_none_or(|errno| lasting.contains(&errno)) {
            true => Self::Unreadable(reason),
            false => Self::Failed(reason),
        }
    }

    /// Fails, with an error that is worth another attempt, if the `file` was not at fault.
    pub fn check(&self, file: &str) -> Result<()> {
        let Self::Failed(reason) = self else { return Ok(()) };
        Err(Error::internal(format!("I/O error on `{file}`: {reason}")))
    }
}

/// Returns each path under `start` that `glob` matches, and each unreadable one that may hide a
/// match. It follows links, and paths are relative to `top`. `skip_reason` says why an entry is
/// skipped, with everything in it. Hidden files are passed over one by one, so that they are
/// counted, unless `takes_hidden` is set.
pub fn walk<'a>(
    top: &'a Path,
    start: PathBuf,
    glob: Option<Glob>,
    takes_hidden: bool,
    skip_reason: impl Fn(&DirEntry, &Path) -> Option<Skip> + 'a,
) -> impl Iterator<Item = (PathBuf, Result<Metadata, Skip>)> + 'a {
    let mut entries =
        WalkDir::new(top.join(&start)).follow_links(true).sort_by_file_name().into_iter();
    std::iter::from_fn(move || {
        loop {
            let entry = entries.next()?;
            let path = entry.as_ref().map_or_else(|error| error.path(), |entry| Some(entry.path()));
            let path = path.map_or(Path::new(""), |path| path.strip_prefix(top).unwrap_or(path));
            let is_folder = entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir());
            let seen = match &entry {
                Err(error) => Some(Err(unreadable(error))),
                Ok(entry) => match skip_reason(entry, path) {
                    Some(skip) => Some(Err(skip)),
                    None if is_folder => None,
                    None if !entry.file_type().is_file() => {
                        Some(Err(Skip::PassedOver("it is not a regular file".into())))
                    }
                    None => Some(entry.metadata().map_err(|error| unreadable(&error))),
                },
            };
            // A broken link may have led to a folder.
            let is_reached = (is_folder || entry.is_err())
                && glob.as_ref().is_none_or(|glob| glob.reaches(path));
            if is_folder && (seen.is_some() || !is_reached) {
                entries.skip_current_dir();
            }
            let within = path.strip_prefix(&start).unwrap_or(path);
            let seen = match seen {
                Some(Ok(_) | Err(Skip::Unreadable(_) | Skip::Failed(_)))
                    if !takes_hidden && Glob::hides(glob.as_ref(), within) =>
                {
                    Some(Err(Skip::PassedOver(HIDDEN_REASON.into())))
                }
                seen => seen,
            };
            let may_hide =
                is_reached && matches!(seen, Some(Err(Skip::Unreadable(_) | Skip::Failed(_))));
            if let Some(seen) = seen
                && (may_hide || glob.as_ref().is_none_or(|glob| glob.matches(path)))
            {
                return Some((path.into(), seen));
            }
        }
    })
}

fn unreadable(error: &walkdir::Error) -> Skip {
    match error.io_error() {
        Some(cause) => Skip::of_error(cause, format!("it cannot be read: {cause}")),
        None => Skip::Unreadable("it cannot be read: its links form a loop".into()),
    }
}
