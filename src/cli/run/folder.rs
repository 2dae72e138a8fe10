//! Manages the output folder. Until the run ends, it holds only a hidden folder of ours.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::error::{Code, Result};
use crate::pack::{MANIFEST_FILE, Manifest};
use crate::store::take_lock;

pub const OWN_FOLDER: &str = ".corpusmill";
/// Holds the key of the run whose files are all fetched.
const KEY_FILE: &str = "run";

pub struct Folder {
    out: PathBuf,
    _lock: File,
}

impl Folder {
    /// Locks `out` for the run that has one of `keys`. Returns `None` if it holds that run,
    /// finished.
    pub fn open(out: &Path, keys: [&str; 2]) -> Result<Option<Self>> {
        let own = out.join(OWN_FOLDER);
        let finished = fs::read_to_string(own.join(KEY_FILE)).ok();
        let is_free = match fs::read_dir(out) {
            Ok(mut entries) => {
                entries.all(|entry| entry.is_ok_and(|entry| entry.file_name() == OWN_FOLDER))
            }
            Err(error) => error.kind() == ErrorKind::NotFound,
        };
        if !is_free && !finished.as_deref().is_some_and(|key| keys.contains(&key)) {
            let holds = if finished.is_some() {
                "holds a run of other files or settings"
            } else {
                "is not an empty folder"
            };
            return Err(Code::NameTaken
                .error(format!("it {holds}. Name another with --out, or remove it.")));
        }
        fs::create_dir_all(&own)?;
        // NFS locks only a file that is open for writing.
        let _lock = File::create(own.join("lock"))?;
        take_lock(&_lock).map_err(|error| match error {
            TryLockError::WouldBlock => Code::InUse.error("another run is using it."),
            TryLockError::Error(error) => Code::InvalidRequest.error(format!(
                "its file system has no file locks ({error}). Name a folder on a local disk, or \
                 mount Lustre with `flock`."
            )),
        })?;
        let folder = Self { out: out.into(), _lock };
        if !is_free {
            // The earlier run may have been stopped while it moved its files.
            return folder.finish(keys[0]).and_then(|()| check_complete(out)).map(|()| None);
        }
        fs::create_dir_all(folder.work())?;
        // An earlier run may have had other settings.
        let _ = fs::remove_file(own.join(KEY_FILE));
        let _ = fs::remove_dir_all(folder.fetched());
        Ok(Some(folder))
    }

    /// Returns the folder for the files that are removed when the run ends.
    pub fn work(&self) -> PathBuf {
        self.out.join(OWN_FOLDER).join("work")
    }

    /// Returns the folder in which the results wait until all have been downloaded.
    pub fn fetched(&self) -> PathBuf {
        self.work().join("fetched")
    }

    /// Moves what was fetched into place.
    pub fn finish(self, key: &str) -> Result<()> {
        fs::write(self.out.join(OWN_FOLDER).join(KEY_FILE), key)?;
        for entry in fs::read_dir(self.fetched()).into_iter().flatten() {
            let entry = entry?;
            fs::rename(entry.path(), self.out.join(entry.file_name()))?;
        }
        if self.work().exists() {
            fs::remove_dir_all(self.work())?;
        }
        Ok(())
    }
}

/// Fails if a file of the dataset has gone, or has another size.
fn check_complete(out: &Path) -> Result<()> {
    let Ok(manifest) = fs::read(out.join(MANIFEST_FILE)) else { return Ok(()) };
    for file in serde_json::from_slice::<Manifest>(&manifest)?.files {
        if !out.join(&file.path).metadata().is_ok_and(|found| found.len() == file.bytes) {
            return Err(Code::NameTaken.error(format!(
                "it held this run, but {} has changed or gone. Remove the folder, and run again.",
                file.path
            )));
        }
    }
    Ok(())
}
