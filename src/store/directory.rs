//! The handle to the data directory, and the file operations that the rest of the store builds on.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::NamedTempFile;

use super::file_system::{name_once, rename};
use super::identity::{FORMAT_VERSION, Identity};
use crate::error::{Code, Error, Result};

const IDENTITY_FILE: &str = "format.json";

/// Ends the name of a folder that is being removed.
const DELETED_SUFFIX: &str = ".deleted";

/// A handle to the data directory.
#[derive(Clone, Debug)]
pub struct Store {
    root: Arc<Path>,
    /// This folder belongs to this process alone, and its contents are of no use after a crash.
    staging: Arc<str>,
}

impl Store {
    /// Opens the directory, making it if need be.
    pub fn open(root: &Path) -> Result<Self> {
        let store = Self::at(root)?;
        // Checking the version first leaves a newer build's directory untouched.
        store.identity()?;
        ["objects", "jobs", "staging"]
            .into_iter()
            .try_for_each(|folder| store.create_folder(folder))?;
        Ok(store)
    }

    /// Returns a handle to a directory that a server has already opened.
    pub fn at(root: &Path) -> Result<Self> {
        let staging = format!("staging/{}", uuid::Uuid::now_v7().simple()).into();
        Ok(Self { root: std::path::absolute(root)?.into(), staging })
    }

    /// Returns the directory's identity, or `None` if no server has used the directory yet.
    pub fn identity(&self) -> Result<Option<Identity>> {
        let read = || self.read_json::<Identity>(IDENTITY_FILE)?.check("data directory");
        self.path(IDENTITY_FILE).try_exists()?.then(read).transpose()
    }

    /// Returns the directory's identity, creating one if it has none.
    pub fn take_identity(&self) -> Result<Identity> {
        let new = Identity { format_version: FORMAT_VERSION, id: uuid::Uuid::now_v7().to_string() };
        self.create_once(IDENTITY_FILE, &serde_json::to_vec(&new)?)?;
        self.sync("")?;
        self.read_json(IDENTITY_FILE)
    }

    /// Records that the directory may now hold what only this format version can read.
    pub fn upgrade_identity(&self, identity: Identity) -> Result<()> {
        let upgraded = Identity { format_version: FORMAT_VERSION, ..identity };
        let path = self.path(IDENTITY_FILE);
        let file = write_temporary(&path, &serde_json::to_vec(&upgraded)?)?;
        file.as_file().sync_all()?;
        rename(&file.into_temp_path(), &path)?;
        self.sync("")
    }

    /// Returns the error for a database that does not have this directory's identity.
    pub fn foreign_database(&self) -> Error {
        Code::InvalidRequest.error(format!(
            "The database and the data directory {} do not belong together. Check \
             `--database-url` and `--data-dir`.",
            self.root.display()
        ))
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
            io::ErrorKind::NotFound if self.is_in_missing_object(relative) => Code::NotFound.error(
                "The resource was deleted while it was being read. If it is still listed, the \
                 data directory is not the database's own.",
            ),
            io::ErrorKind::NotFound => damaged(relative, "is missing"),
            _ => error.into(),
        })
    }

    fn is_in_missing_object(&self, relative: &str) -> bool {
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
        let file = write_temporary(&path, &serde_json::to_vec(value)?)?;
        Ok(rename(&file.into_temp_path(), &path)?)
    }

    /// Writes `bytes` whole, unless the file exists. Returns whether it wrote. A crash may take the
    /// file away again until its folder is synced, but cannot leave a part of it.
    pub fn create_once(&self, relative: &str, bytes: &[u8]) -> Result<bool> {
        let path = self.path(relative);
        let file = write_temporary(&path, bytes)?;
        file.as_file().sync_all()?;
        match name_once(file, &path) {
            Ok(()) => Ok(true),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
            Err(error) => Err(error.into()),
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

    /// Creates a folder for work that is of no use after a crash.
    pub fn scratch(&self) -> Result<Scratch> {
        let path = format!("{}/{}", self.staging, uuid::Uuid::now_v7().simple());
        fs::create_dir_all(self.path(&path))?;
        Ok(Scratch { store: self.clone(), path })
    }

    pub fn staging(&self) -> &str {
        &self.staging
    }

    /// Returns the names in `folder`.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let name =
            |entry: io::Result<fs::DirEntry>| Ok(entry?.file_name().to_string_lossy().into());
        fs::read_dir(self.path(folder))?.map(name).collect()
    }

    /// Flushes a file's bytes, or a folder's entries, to disk.
    pub fn sync(&self, relative: &str) -> Result<()> {
        Ok(File::open(self.path(relative))?.sync_all()?)
    }

    /// Removes a folder that nothing refers to any more. A failure only wastes disk space, so it is
    /// logged instead of returned.
    pub fn remove_folder(&self, relative: &str) {
        let renamed = self.rename_for_removal(relative);
        match renamed.and_then(|folder| fs::remove_dir_all(self.path(&folder))) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                tracing::warn!(folder = relative, %error, "could not remove a folder");
            }
            _ => {}
        }
    }

    /// Moves a folder aside in one step, so that no reader finds it with files missing. Returns its
    /// new path.
    fn rename_for_removal(&self, relative: &str) -> io::Result<String> {
        if relative.ends_with(DELETED_SUFFIX) {
            return Ok(relative.into());
        }
        let new_path = format!("{relative}.{:08x}{DELETED_SUFFIX}", fastrand::u32(..));
        match rename(&self.path(relative), &self.path(&new_path)) {
            // Even a new name can need disk space, which only removing the folder will free.
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
                ) =>
            {
                Ok(relative.into())
            }
            renamed => renamed.map(|()| new_path),
        }
    }
}

/// A folder that is removed when this is dropped.
pub struct Scratch {
    store: Store,
    pub path: String,
}

impl Drop for Scratch {
    fn drop(&mut self) {
        self.store.remove_folder(&self.path);
    }
}

/// Writes a temporary file beside `path`, so that it can be renamed into place.
fn write_temporary(path: &Path, bytes: &[u8]) -> Result<NamedTempFile> {
    let folder = path.parent().expect("a path in the store has a parent");
    // The default mode, 0600, would hide the file from workers that run as another user.
    let mode = std::os::unix::fs::PermissionsExt::from_mode(0o666);
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    file.write_all(bytes)?;
    Ok(file)
}

pub fn damaged(path: &str, how: &str) -> Error {
    Code::DamagedData.error(format!(
        "`{path}` in the data directory {how}. Restore it from a backup, or make its resource \
         again."
    ))
}
