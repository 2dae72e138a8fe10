//! Objects: folders that are built once, named in the database, and never changed.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::{Blob, BlobWriter, FileEntry, Store, sha256};
use crate::error::Result;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ObjectId(pub String);

impl ObjectId {
    /// The object that lives as long as a job, and holds the bulk of its result.
    pub fn of_job(job: &str) -> Self {
        Self(format!("job-{job}"))
    }

    pub fn folder(&self) -> String {
        format!("objects/{}", self.0)
    }

    /// The path in the store of the object's file `name`.
    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder())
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
        let id = ObjectId(uuid::Uuid::now_v7().simple().to_string());
        fs::create_dir(store.path(&id.folder()))?;
        let folders = BTreeSet::from(["objects".to_owned(), id.folder()]);
        Ok(Self { store: store.clone(), id, folders, finished: false })
    }

    /// Writes and syncs a small file.
    pub fn write(&mut self, name: &str, bytes: &[u8]) -> Result<FileEntry> {
        let mut file = File::create_new(self.place(name)?)?;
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
    pub fn write_blob(
        &self,
        name: &str,
        fill: impl FnOnce(&mut BlobWriter) -> std::io::Result<()>,
    ) -> Result<Blob> {
        let mut writer = BlobWriter::create(&self.store, self.id.path(name))?;
        fill(&mut writer)?;
        let blob = writer.finish()?;
        self.store.sync(&blob.path)?;
        Ok(blob.named(name))
    }

    /// Takes in a synced blob by a hard link, which copies nothing and outlives the blob's folder.
    pub fn link(&mut self, name: &str, blob: &Blob) -> Result<Blob> {
        fs::hard_link(self.store.path(&blob.path), self.place(name)?)?;
        Ok(blob.named(name))
    }

    /// Makes the object durable. From here on it is the caller's to record or remove.
    pub fn finish(mut self) -> Result<ObjectId> {
        self.folders.iter().try_for_each(|folder| self.store.sync(folder))?;
        self.finished = true;
        Ok(self.id.clone())
    }

    /// Makes the object durable as `id`, in the place of what an earlier attempt left there.
    pub fn finish_as(self, id: &ObjectId) -> Result<()> {
        let store = self.store.clone();
        let made = self.finish()?;
        store.remove_folder(&id.folder());
        fs::rename(store.path(&made.folder()), store.path(&id.folder()))?;
        store.sync("objects")
    }

    fn place(&mut self, name: &str) -> Result<std::path::PathBuf> {
        if let Some((folder, _)) = name.rsplit_once('/') {
            let folder = self.id.path(folder);
            fs::create_dir_all(self.store.path(&folder))?;
            self.folders.insert(folder);
        }
        Ok(self.store.path(&self.id.path(name)))
    }
}

impl Drop for NewObject {
    fn drop(&mut self) {
        if !self.finished {
            self.store.remove_folder(&self.id.folder());
        }
    }
}
