//! The stages of `import`.

use std::io::{self, Read};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::origin::{Opener, Origin};
use super::spec::ImportSpec;
use crate::corpus::read::{Destination, FileLimits, FileReport, ReadOptions, ingest_if_text};
use crate::corpus::{Found, Shard, ShardBuilder, Skip};
use crate::error::{Code, Result};
use crate::stages::{Stage, Task};
use crate::store::Store;

/// Small files are grouped into one task until it has this many bytes or files.
const TASK_BYTES: u64 = 4 << 20;
const TASK_FILES: usize = 64;

/// Fixes the list of files, so that a resumed job reads the same ones.
#[derive(Serialize, Deserialize)]
pub struct ListFiles {
    pub spec: ImportSpec,
    pub origin: Origin,
}

impl Stage for ListFiles {
    const NAME: &'static str = "list";
    const UNIT: &'static str = "tasks";
    type Output = Vec<Found>;

    fn sizes(&self) -> Vec<u64> {
        vec![1]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<Vec<Found>> + Sync> {
        Ok(|_: &mut Task| {
            let found = self.origin.find().map_err(|error| error.at("/import/uri"))?;
            if found.is_empty() { Err(self.spec.no_match()) } else { Ok(found) }
        })
    }
}

/// Reads each file into shards.
#[derive(Serialize, Deserialize)]
pub struct ReadFiles {
    groups: Vec<Vec<Found>>,
    options: ReadOptions,
    origin: Origin,
    limits: FileLimits,
}

#[derive(Serialize, Deserialize)]
pub struct ReadFile {
    pub shards: Vec<Shard>,
    pub report: FileReport,
}

fn size(files: &[Found]) -> u64 {
    files.iter().filter_map(|found| found.bytes.as_ref().ok()).sum()
}

impl ReadFiles {
    pub fn new(files: &[Found], options: ReadOptions, origin: Origin, limits: FileLimits) -> Self {
        let mut groups: Vec<Vec<Found>> = Vec::new();
        for file in files {
            match groups
                .last_mut()
                .filter(|group| group.len() < TASK_FILES && size(group) < TASK_BYTES)
            {
                Some(group) => group.push(file.clone()),
                None => groups.push(vec![file.clone()]),
            }
        }
        Self { groups, options, origin, limits }
    }

    /// Reads one file. The inner error is the file's own fault, and costs only that file.
    fn read(
        &self,
        open: &Opener,
        found: &Found,
        task: &mut Task,
    ) -> Result<Result<ReadFile, Skip>> {
        let file = match open(found)? {
            Ok(file) => ProgressReader { file, progress: task.progress },
            Err(error) => {
                return Ok(Err(Skip::Unreadable(format!("It cannot be opened: {error}."))));
            }
        };
        // Threads that have no task of their own help to parse.
        let threads = (task.threads / self.groups.len()).max(1);
        let store = task.store;
        let task = Mutex::new(task);
        let write = |_, shard: &ShardBuilder| {
            let mut out = task.lock().expect("never held in a panic").create("shard")?;
            shard.write(&mut out)?;
            out.finish()
        };
        match ingest_if_text(
            &found.name,
            file,
            &self.options,
            &Destination { write: &write, scratch: store.root(), threads, limits: self.limits },
        ) {
            Ok(Ok((shards, report))) => Ok(Ok(ReadFile { shards, report })),
            Ok(Err(what)) => Ok(Err(Skip::PassedOver(format!("it is {what}")))),
            Err(error) if matches!(error.code, Code::UnreadableFile | Code::TooLarge) => {
                Ok(Err(Skip::Unreadable(error.detail)))
            }
            Err(error) => Err(error),
        }
    }
}

impl Stage for ReadFiles {
    const NAME: &'static str = "read";
    const UNIT: &'static str = "bytes";
    type Output = Vec<Result<ReadFile, Skip>>;

    fn sizes(&self) -> Vec<u64> {
        self.groups.iter().map(|group| size(group)).collect()
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        let open = self.origin.opener()?;
        Ok(move |task: &mut Task| {
            self.groups[task.index].iter().map(|found| self.read(&open, found, task)).collect()
        })
    }
}

struct ProgressReader<'a> {
    file: Box<dyn Read>,
    progress: &'a (dyn Fn(u64) + Sync),
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        // A disk that fails is not a damaged file, and is worth another attempt.
        let count = self.file.read(out).map_err(crate::error::Error::from)?;
        (self.progress)(count as u64);
        Ok(count)
    }
}
