//! The stages of `export`.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, export_jsonl};
use crate::error::{Code, Result};
use crate::pack::MANIFEST_FILE;
use crate::s3::{Bucket, Location, S3};
use crate::stages::{Stage, Task};
use crate::store::{Digesting, FileEntry, ObjectId, Store, damaged};

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    pub s3: S3,
    pub location: Location,
}

/// Refuses a folder that has objects, if it must be empty. Otherwise it deletes the old manifest,
/// which must not describe files that are being replaced.
#[derive(Serialize, Deserialize)]
pub struct OpenTarget {
    pub target: Target,
    pub must_be_empty: bool,
}

impl Stage for OpenTarget {
    const NAME: &'static str = "open_target";
    const UNIT: &'static str = "tasks";
    type Output = ();

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<()> + Sync> {
        let Target { s3, location } = &self.target;
        let bucket = Bucket::open(s3, &location.bucket)?;
        Ok(move |_: &mut Task| {
            if !self.must_be_empty {
                let manifest = format!("{}/{MANIFEST_FILE}", location.key);
                return bucket.size(&manifest)?.map_or(Ok(()), |_| bucket.delete(&manifest));
            }
            let found = bucket.list(&location.key)?.find(|object| !matches!(object, Ok((_, 0))));
            let taken = |(key, _)| {
                Err(Code::NameTaken.error(format!(
                    "`{location}` already has objects, such as `{key}`. Empty it, choose another, \
                     or set `overwrite`."
                )))
            };
            found
                .map_or(Ok(()), |object| object.and_then(taken))
                .map_err(|error| error.at("/export/uri"))
        })
    }
}

#[derive(Serialize, Deserialize)]
pub enum Content {
    Stored(ObjectId, FileEntry),
    Documents(Corpus),
    Text(String),
}

/// Uploads each file in a task of its own.
#[derive(Serialize, Deserialize)]
pub struct SendFiles {
    pub target: Target,
    pub files: Vec<(String, Content)>,
    /// These were sent earlier, perhaps by another attempt, and each must still be there.
    pub after: Vec<FileEntry>,
}

impl Stage for SendFiles {
    const NAME: &'static str = "send";
    const UNIT: &'static str = "bytes";
    type Output = FileEntry;

    fn sizes(&self) -> Vec<u64> {
        let size = |(_, content): &(String, Content)| match content {
            Content::Stored(_, entry) => entry.bytes,
            Content::Documents(slice) => slice.totals().text_bytes,
            Content::Text(text) => text.len() as u64,
        };
        self.files.iter().map(size).collect()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<FileEntry> + Sync> {
        let Target { s3, location } = &self.target;
        let bucket = Bucket::open(s3, &location.bucket)?;
        for FileEntry { path, bytes, .. } in &self.after {
            if bucket.size(&format!("{}/{path}", location.key))? != Some(*bytes) {
                return Err(Code::DamagedData.error(format!(
                    "`{path}` was removed from `{location}` or changed there. Submit the job again."
                )));
            }
        }
        Ok(move |task: &mut Task| {
            let (path, content) = &self.files[task.index];
            bucket.write(&format!("{}/{path}", location.key), |out| {
                let mut out = Digesting::new(out);
                match content {
                    Content::Stored(object, _) => {
                        _ = io::copy(&mut store.open_file(&object.path(path))?, &mut out)?
                    }
                    Content::Documents(slice) => export_jsonl(store, slice, &mut out)?,
                    Content::Text(text) => out.write_all(text.as_bytes())?,
                }
                match (content, out.finish(path).1) {
                    (Content::Stored(object, expected), sent) if *expected != sent => {
                        Err(damaged(&object.path(path), "does not match its checksum"))
                    }
                    (_, sent) => Ok(sent),
                }
            })
        })
    }
}
