//! Objects: folders that are built once, named in the database, and never changed.
//!
//! An object is built in the staging folder, and moves to `objects/` inside the write transaction
//! that names it. So whoever holds a write transaction knows that an object in `objects/` without a
//! name will never get one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;

use serde::Serialize;

use super::blob::{Blob, BlobWriter};
use super::digest::{Digesting, FileEntry, sha256};
use super::directory::Store;
use super::file_system::{link_or_copy, rename};
use super::object_id::ObjectId;
use crate::commit_point::CommitPoint;
use crate::error::{Code, Result};

impl Store {
    /// Returns the folder that holds an object until it moves to `objects/`.
    pub fn staged(&self, object: &ObjectId) -> String {
        format!("{}/{}", self.staging(), object.0)
    }

    /// Moves finished objects to `objects/`, durably.
    pub fn admit(&self, objects: &[ObjectId]) -> Result<()> {
        for object in objects {
            if !self.path(&self.staged(object)).try_exists()? {
                return Err(Code::Unavailable.error(
                    "This server was silent for so long that another cleared its work away. Try \
                     again.",
                ));
            }
            // Only a job's own object can be there, from an attempt that was never recorded.
            self.remove_folder(&object.folder());
            rename(&self.path(&self.staged(object)), &self.path(&object.folder()))?;
        }
        self.sync("objects")?;
        CommitPoint::ObjectAdmitted.reach();
        Ok(())
    }
}

/// An object under construction. Dropped before [`NewObject::finish`], it leaves nothing behind.
pub struct NewObject {
    store: Store,
    id: ObjectId,
    folders: BTreeSet<String>,
    finished: bool,
}

impl NewObject {
    pub fn create(store: &Store) -> Result<Self> {
        Self::with_id(store, ObjectId(uuid::Uuid::now_v7().simple().to_string()))
    }

    pub fn with_id(store: &Store, id: ObjectId) -> Result<Self> {
        let folder = store.staged(&id);
        // Only a job's own object can be there, from an attempt whose cleanup has yet to run.
        store.remove_folder(&folder);
        fs::create_dir_all(store.path(&folder))?;
        Ok(Self { store: store.clone(), id, folders: BTreeSet::from([folder]), finished: false })
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.store.staged(&self.id))
    }

    /// Writes and syncs a small file.
    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<FileEntry> {
        let mut file = File::create_new(self.prepare_path(name)?)?;
        file.write_all(bytes)?;
        file.sync_all()?;
        Ok(FileEntry { path: name.to_owned(), bytes: bytes.len() as u64, sha256: sha256(bytes) })
    }

    pub fn write_json(&mut self, name: &str, value: &impl Serialize) -> Result<FileEntry> {
        let mut bytes = serde_json::to_vec_pretty(value)?;
        bytes.push(b'\n');
        self.write(name, &bytes)
    }

    /// Writes and syncs a blob at the object's top level. Several threads may do so at once.
    pub fn write_blob(&self, name: &str, parts: &[&[u8]]) -> Result<Blob> {
        let blob = BlobWriter::create(&self.store, self.path(name))?.finish_with(parts)?;
        self.store.sync(&blob.path)?;
        Ok(blob.named(name))
    }

    /// Adds a synced blob by a hard link, which copies nothing and outlives the blob's folder.
    pub fn link(&mut self, name: &str, blob: &Blob) -> Result<Blob> {
        link_or_copy(&self.store.path(&blob.path), &self.prepare_path(name)?)?;
        Ok(blob.named(name))
    }

    /// Adds a file that need not survive a crash, by a hard link.
    pub fn link_cache(&mut self, name: &str, path: &str) -> Result<()> {
        Ok(link_or_copy(&self.store.path(path), &self.prepare_path(name)?)?)
    }

    /// Adds a file from a scratch folder by a hard link, and syncs it.
    pub fn adopt(&mut self, name: &str, file: &std::path::Path) -> Result<FileEntry> {
        link_or_copy(file, &self.prepare_path(name)?)?;
        let mut file = Digesting::new(File::open(self.store.path(&self.path(name)))?);
        std::io::copy(
            &mut std::io::BufReader::with_capacity(1 << 20, &mut file),
            &mut std::io::sink(),
        )?;
        let (file, entry) = file.finish(name);
        file.sync_all()?;
        Ok(entry)
    }

    /// Makes the object durable. The caller must then admit or remove it.
    pub fn finish(mut self) -> Result<ObjectId> {
        self.folders.iter().try_for_each(|folder| self.store.sync(folder))?;
        self.finished = true;
        CommitPoint::ObjectStaged.reach();
        Ok(self.id.clone())
    }

    /// Returns the full path for the new file `name`, creating its subfolders if it has any.
    fn prepare_path(&mut self, name: &str) -> Result<std::path::PathBuf> {
        // This never creates the object's own folder. If another server removed that, the object
        // must not come back with files missing.
        for folder in name.match_indices('/').map(|(end, _)| &name[..end]) {
            if !self.folders.insert(self.path(folder)) {
                continue;
            }
            match fs::create_dir(self.store.path(&self.path(folder))) {
                // NFS says so when it has repeated a request whose answer was lost.
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                created => created?,
            }
        }
        Ok(self.store.path(&self.path(name)))
    }
}

impl Drop for NewObject {
    fn drop(&mut self) {
        if !self.finished {
            self.store.remove_folder(&self.store.staged(&self.id));
        }
    }
}
