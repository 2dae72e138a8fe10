//! Finds the files in a folder, or those that a glob matches.

use std::path::{Path, PathBuf};

use walkdir::{DirEntry, Metadata, WalkDir};

use super::Glob;

/// What a path turned out to be.
pub enum Seen {
    File(Metadata),
    PassedOver(&'static str),
    Unreadable(String),
}

/// Each path under `start` that `glob` matches, in order of name, following links. The paths given
/// and those returned are relative to `top`. `fault` says why an entry, with all in it, is passed over.
pub fn walk<'a>(
    top: &'a Path,
    start: PathBuf,
    glob: Option<Glob>,
    fault: impl Fn(&DirEntry, &Path) -> Option<&'static str> + 'a,
) -> impl Iterator<Item = (PathBuf, Seen)> + 'a {
    let mut entries =
        WalkDir::new(top.join(start)).follow_links(true).sort_by_file_name().into_iter();
    std::iter::from_fn(move || {
        loop {
            let entry = entries.next()?;
            let path = entry.as_ref().map_or_else(|error| error.path(), |entry| Some(entry.path()));
            let path = path.map_or(Path::new(""), |path| path.strip_prefix(top).unwrap_or(path));
            let is_folder = entry.as_ref().is_ok_and(|entry| entry.file_type().is_dir());
            let seen = match &entry {
                Err(error) => Some(unreadable(error)),
                Ok(entry) => match fault(entry, path) {
                    Some(why) => Some(Seen::PassedOver(why)),
                    None if is_folder => None,
                    None if !entry.file_type().is_file() => {
                        Some(Seen::PassedOver("it is not a regular file"))
                    }
                    None => {
                        Some(entry.metadata().map_or_else(|error| unreadable(&error), Seen::File))
                    }
                },
            };
            if is_folder
                && (seen.is_some() || glob.as_ref().is_some_and(|glob| glob.rules_out(path)))
            {
                entries.skip_current_dir();
            }
            if let Some(seen) = seen
                && glob.as_ref().is_none_or(|glob| glob.matches(path))
            {
                return Some((path.into(), seen));
            }
        }
    })
}

fn unreadable(error: &walkdir::Error) -> Seen {
    Seen::Unreadable(error.io_error().map_or("its links form a loop".into(), ToString::to_string))
}
