//! The data directory: immutable objects under `objects/`, unfinished work under `jobs/`, and what
//! each server has in hand under `staging/`.
//!
//! Every path that is stored is relative to the root, so the directory can be moved, and no path
//! holds a name that a caller chose.

mod blob;
mod digest;
mod identity;
mod object;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

pub use blob::{Blob, BlobReader, BlobWriter};
pub use digest::{Digesting, FileEntry, sha256};
pub use identity::{FORMAT_VERSION, Identity};
pub use object::{NewObject, ObjectId};

use crate::error::{Code, Error, Result};

const CONDEMNED: &str = ".deleted";

/// A handle to the data directory.
#[derive(Clone, Debug)]
pub struct Store {
    root: Arc<Path>,
    /// This process's own folder, whose contents are of no use after a crash.
    staging: Arc<str>,
}

impl Store {
    /// Opens the directory, making it if need be.
    pub fn open(root: &Path) -> Result<Self> {
        let store = Self::at(root)?;
        // A newer build's directory is not touched.
        store.identity()?;
        ["objects", "jobs", "staging"]
            .into_iter()
            .try_for_each(|folder| store.create_folder(folder))?;
        Ok(store)
    }

    /// A handle to a directory that a server has opened.
    pub fn at(root: &Path) -> Result<Self> {
        let staging = format!("staging/{}", uuid::Uuid::now_v7().simple()).into();
        Ok(Self { root: std::path::absolute(root)?.into(), staging })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.root.join(relative)
    }

    /// Opens a file that must be there.
    pub fn open_file(&self, relative: &str) -> Result<File> {
        File::open(self.path(relative)).map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if self.lacks_object_of(relative) => Code::NotFound.error(
                "The resource was deleted while it was being read. If it is still listed, the data directory is not the database's own.",
            ),
            io::ErrorKind::NotFound => damaged(relative, "is missing"),
            _ => error.into(),
        })
    }

    fn lacks_object_of(&self, relative: &str) -> bool {
        let object = relative.strip_prefix("objects/").and_then(|rest| rest.split('/').next());
        object.is_some_and(|object| !self.path("objects").join(object).exists())
    }

    /// Opens a file that must be there and have this many bytes.
    pub fn open_sized(&self, relative: &str, bytes: u64) -> Result<File> {
        let file = self.open_file(relative)?;
        match file.metadata()?.len() {
            size if size == bytes => Ok(file),
            size => Err(damaged(relative, &format!("has {size} bytes, not {bytes}"))),
        }
    }

    pub fn read(&self, relative: &str) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut self.open_file(relative)?, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_json<T: DeserializeOwned>(&self, relative: &str) -> Result<T> {
        serde_json::from_slice(&self.read(relative)?)
            .map_err(|error| damaged(relative, &format!("cannot be parsed ({error})")))
    }

    /// Writes `value` so that it appears whole or not at all, over any earlier file.
    pub fn replace_json(&self, relative: &str, value: &impl Serialize) -> Result<()> {
        let path = self.path(relative);
        staged(&path, &serde_json::to_vec(value)?)?.persist(&path).map_err(io::Error::from)?;
        Ok(())
    }

    /// Writes `bytes` whole and durably, unless the file exists. Says whether it did.
    pub fn create_once(&self, relative: &str, bytes: &[u8]) -> Result<bool> {
        let path = self.path(relative);
        let staged = staged(&path, bytes)?;
        staged.as_file().sync_all()?;
        match staged.persist_noclobber(&path) {
            Ok(_) => Ok(true),
            Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(failed) => Err(failed.error.into()),
        }
    }

    /// Makes a folder and its parents, durably.
    pub fn create_folder(&self, relative: &str) -> Result<()> {
        let path = self.path(relative);
        fs::create_dir_all(&path)?;
        for parent in path.ancestors().skip(1).take_while(|p| p.starts_with(&self.root)) {
            File::open(parent)?.sync_all()?;
        }
        Ok(())
    }

    /// A folder for work that is of no use after a crash.
    pub fn scratch(&self) -> Result<Scratch> {
        let path = format!("{}/{}", self.staging, uuid::Uuid::now_v7().simple());
        fs::create_dir_all(self.path(&path))?;
        Ok(Scratch { store: self.clone(), path })
    }

    pub fn staging(&self) -> &str {
        &self.staging
    }

    /// The names in `folder`.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
        fs::read_dir(self.path(folder))?.map(name).collect()
    }

    /// Flushes a file's bytes, or a folder's entries, to disk.
    pub fn sync(&self, relative: &str) -> Result<()> {
        Ok(File::open(self.path(relative))?.sync_all()?)
    }

    /// Removes a folder that nothing refers to any more. A failure costs only disk, so it is logged.
    pub fn remove_folder(&self, relative: &str) {
        match self.condemn(relative).and_then(|doomed| fs::remove_dir_all(self.path(&doomed))) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!(folder = relative, %error, "could not remove a folder");
            }
            _ => {}
        }
    }

    /// Takes a folder away all at once, so that no reader finds it with files missing. Returns where it went.
    fn condemn(&self, relative: &str) -> io::Result<String> {
        if relative.ends_with(CONDEMNED) {
            return Ok(relative.into());
        }
        let doomed = format!("{relative}.{:08x}{CONDEMNED}", fastrand::u32(..));
        match fs::rename(self.path(relative), self.path(&doomed)) {
            // Even a new name can need room, which only removing the folder will make.
            Err(error) if error.kind() == io::ErrorKind::StorageFull => Ok(relative.into()),
            renamed => renamed.map(|()| doomed),
        }
    }
}

/// A folder that goes when this is dropped.
pub struct Scratch {
    store: Store,
    pub path: String,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.store.remove_folder(&self.path);
    }
}

fn staged(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let folder = path.parent().expect("a path in the store has a parent");
    // The default mode, 0600, would hide the file from workers that run as another user.
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    file.write_all(bytes)?;
    Ok(file)
}

pub(crate) fn damaged(path: &str, how: &str) -> Error {
    Code::DamagedData.error(format!(
        "`{path}` in the data directory {how}. Restore it from a backup, or make its resource again."
    ))
}
