//! Objects: folders that are built once, named in the database, and never changed.
//!
//! One is built in the staging folder, and moves to `objects/` inside the write transaction that names
//! it. So whoever holds such a transaction knows that an object without a name will never get one.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;

use serde::{Deserialize, Serialize};

use super::{Blob, BlobWriter, FileEntry, Store, sha256};
use crate::commit_point::CommitPoint;
use crate::error::{Code, Result};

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

impl Store {
    /// Where an object is until it is admitted.
    pub fn staged(&self, object: &ObjectId) -> String {
        format!("{}/{}", self.staging(), object.0)
    }

    /// Moves finished objects to `objects/`, durably.
    pub fn admit(&self, objects: &[ObjectId]) -> Result<()> {
        for object in objects {
            if !self.path(&self.staged(object)).try_exists()? {
                return Err(Code::Unavailable.error("This server was silent for so long that another cleared its work away. Try again."));
            }
            // Only a job's own object can be there, from an attempt that was never recorded.
            self.remove_folder(&object.folder());
            fs::rename(self.path(&self.staged(object)), self.path(&object.folder()))?;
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
        fs::create_dir_all(store.path(store.staging()))?;
        fs::create_dir(store.path(&folder))?;
        Ok(Self { store: store.clone(), id, folders: BTreeSet::from([folder]), finished: false })
    }

    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.store.staged(&self.id))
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
        let mut writer = BlobWriter::create(&self.store, self.path(name))?;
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

    /// Makes the object durable. From here on it is the caller's to admit or remove.
    pub fn finish(mut self) -> Result<ObjectId> {
        self.folders.iter().try_for_each(|folder| self.store.sync(folder))?;
        self.finished = true;
        CommitPoint::ObjectStaged.reach();
        Ok(self.id.clone())
    }

    fn place(&mut self, name: &str) -> Result<std::path::PathBuf> {
        // Never the object's own folder: if that was cleared away, the object must not come back in part.
        if let Some((folder, _)) = name.rsplit_once('/')
            && self.folders.insert(self.path(folder))
        {
            fs::create_dir(self.store.path(&self.path(folder)))?;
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
