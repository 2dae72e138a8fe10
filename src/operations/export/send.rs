//! The stage of `export` that writes the files.

use std::io::{self, Read, Write};

use serde::{Deserialize, Serialize};

use super::documents::Encoding;
use super::target::{Files, Target};
use crate::corpus::Corpus;
use crate::error::{Code, Result};
use crate::s3::Bucket;
use crate::stages::{Stage, Task};
use crate::store::{Digesting, FileEntry, ObjectId, Store, damaged};

/// A dataset may be one file of many gigabytes, so progress is reported within it.
const REPORTED_BYTES: u64 = 16 << 20;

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

/// Writes each file in a task of its own.
#[derive(Serialize, Deserialize)]
pub struct SendFiles {
    pub target: Target,
    pub encoding: Encoding,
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
                self.encoding.memory(slice)
            } else {
                0
            };
            lines + Bucket::memory_to_write(content.bytes())
        };
        self.files.iter().map(of_file).max().unwrap_or(0)
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<FileEntry> + Sync> {
        let target = &self.target;
        let files = target.open()?;
        for FileEntry { path, bytes, .. } in &self.after {
            if files.size(path)? != Some(*bytes) {
                return Err(Code::DamagedData.error(format!(
                    "`{path}` was removed from `{target}` or changed there. Submit the job again."
                )));
            }
        }
        if let Files::Folder(folder) = &files
            && !self.after.is_empty()
        {
            folder.remove_partial_files()?;
        }
        Ok(move |task: &mut Task| {
            let (path, content) = &self.files[task.index];
            let progress = task.progress;
            files.write(path, content.bytes(), |out| {
                let mut out = Digesting::new(out);
                match content {
                    Content::Stored(object, _) => {
                        let file = store.open_file(&object.path(path))?;
                        while let copied @ 1.. =
                            io::copy(&mut (&file).take(REPORTED_BYTES), &mut out)?
                        {
                            progress(copied);
                        }
                    }
                    Content::Documents(slice) => self.encoding.write(store, slice, &mut out)?,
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
