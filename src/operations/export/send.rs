//! The stage of `export` that uploads.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use crate::corpus::{Corpus, export_jsonl, jsonl_export_memory};
use crate::error::{Code, Result};
use crate::s3::{Bucket, Remote};
use crate::stages::{Stage, Task};
use crate::store::{Digesting, FileEntry, ObjectId, Store, damaged};

#[derive(Serialize, Deserialize)]
pub enum Content {
    Stored(ObjectId, FileEntry),
    Documents(Corpus),
    Text(String),
}

impl Content {
    fn bytes(&self) -> u64 {
        match self {
            Self::Stored(_, entry) => entry.bytes,
            // Escapes make a part larger, but it stays far below what the smallest parts can hold.
            Self::Documents(slice) => slice.totals().text_bytes,
            Self::Text(text) => text.len() as u64,
        }
    }
}

/// Uploads each file in a task of its own.
#[derive(Serialize, Deserialize)]
pub struct SendFiles {
    pub target: Remote,
    pub files: Vec<(String, Content)>,
    /// These were sent earlier, perhaps by another attempt, and each must still be there.
    pub after: Vec<FileEntry>,
}

impl Stage for SendFiles {
    const NAME: &'static str = "send";
    const UNIT: &'static str = "bytes";
    type Output = FileEntry;

    fn sizes(&self) -> Vec<u64> {
        self.files.iter().map(|(_, content)| content.bytes()).collect()
    }

    fn memory(&self) -> u64 {
        let of_file = |(_, content): &(String, Content)| {
            let lines = if let Content::Documents(slice) = content {
                jsonl_export_memory(slice)
            } else {
                0
            };
            lines + Bucket::memory_to_write(content.bytes())
        };
        self.files.iter().map(of_file).max().unwrap_or(0)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<FileEntry> + Sync> {
        let location = &self.target.location;
        let bucket = Bucket::open(&self.target)?;
        for FileEntry { path, bytes, .. } in &self.after {
            if bucket.describe(&location.key_of(path))?.map(|object| object.bytes) != Some(*bytes) {
                return Err(Code::DamagedData.error(format!(
                    "`{path}` was removed from `{location}` or changed there. Submit the job again."
                )));
            }
        }
        Ok(move |task: &mut Task| {
            let (path, content) = &self.files[task.index];
            bucket.write(&location.key_of(path), content.bytes(), |out| {
                let mut out = Digesting::new(out);
                match content {
                    Content::Stored(object, _) => {
                        _ = io::copy(&mut store.open_file(&object.path(path))?, &mut out)?
                    }
                    Content::Documents(slice) => export_jsonl(store, slice, &|_| true, &mut out)?,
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
