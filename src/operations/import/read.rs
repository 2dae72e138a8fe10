//! The stage of `import` that reads each file into shards.

use std::io::{self, Read};
use std::sync::Mutex;

use serde::{Deserialize, Serialize};

use super::origin::{Opener, Origin};
use crate::corpus::read::{Destination, FileLimits, FileReport, ReadOptions, ingest_if_text};
use crate::corpus::{Found, Shard, Skip};
use crate::error::{Code, Result};
use crate::memory::MemoryConsumer;
use crate::stages::{Stage, Task};
use crate::store::{Blob, BlobWriter, Store};

/// Small files are grouped into one task until it has this many bytes or files.
const TASK_BYTES: u64 = 4 << 20;
const TASK_FILES: usize = 512;
/// A file whose only shard has at most this many bytes goes in its task's bundle.
const MAX_BUNDLED_BYTES: usize = 64 << 10;

/// Says how an import's files are read.
#[derive(Clone, Serialize, Deserialize)]
pub struct Reading {
    pub options: ReadOptions,
    pub origin: Origin,
    pub limits: FileLimits,
}

#[derive(Serialize, Deserialize)]
pub struct ReadFiles {
    groups: Vec<Vec<Found>>,
    reading: Reading,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct ReadFile {
    pub shards: Vec<Shard>,
    pub report: FileReport,
}

impl ReadFile {
    /// Returns the path that the file has in common with the others of its bundle. The files
    /// without documents form one bundle.
    pub fn bundle(&self) -> Option<&str> {
        match &self.shards[..] {
            [] => Some(""),
            [shard] if shard.blob.is_part() => Some(&shard.blob.path),
            _ => None,
        }
    }
}

fn size(files: &[Found]) -> u64 {
    files.iter().map(Found::size).sum()
}

impl ReadFiles {
    pub fn new(files: &[Found], reading: Reading) -> Self {
        let mut groups: Vec<Vec<Found>> = Vec::new();
        let has_room = |group: &&mut Vec<_>| group.len() < TASK_FILES && size(group) < TASK_BYTES;
        for file in files {
            match groups.last_mut().filter(has_room) {
                Some(group) => group.push(file.clone()),
                None => groups.push(vec![file.clone()]),
            }
        }
        Self { groups, reading }
    }

    /// Reads one file. The inner error is the file's own fault, and costs only that file.
    fn read(
        &self,
        open: &Opener,
        found: &Found,
        task: &mut Task,
        bundle: &mut Option<BlobWriter>,
        memory: &MemoryConsumer,
    ) -> Result<Result<ReadFile, Skip>> {
        let file = match open(found, None)? {
            Ok(file) => ProgressReader { file, progress: task.progress },
            Err(error) => {
                let skip = Skip::of_error(&error, format!("It cannot be opened: {error}."));
                return skip.check(&found.name).map(|()| Err(skip));
            }
        };
        // Threads that have no task of their own help to parse.
        let threads = (task.threads / self.groups.len()).max(1);
        let scratch = task.store.root();
        let is_bundled = self.groups[task.index].len() > 1;
        let shared_task = Mutex::new(&mut *task);
        // A small first shard stays in memory until it is known whether others follow.
        let first_shard = Mutex::new(Vec::new());
        let write = |index, file: [&[u8]; 2]| {
            if is_bundled && index == 0 && file[0].len() + file[1].len() <= MAX_BUNDLED_BYTES {
                *first_shard.lock().expect("never held in a panic") = file.concat();
                return Ok(Blob::default());
            }
            let out = shared_task.lock().expect("never held in a panic").create("shard")?;
            out.finish_with(&file)
        };
        let destination =
            Destination { write: &write, scratch, threads, limits: self.reading.limits, memory };
        let (mut shards, report) =
            match ingest_if_text(&found.name, file, &self.reading.options, &destination) {
                // A lack of memory is no fault of the file.
                Err(error) if memory.refusal().is_some() => return Err(error),
                ingested => match blame_file(ingested)? {
                    Ok(Ok(ingested)) => ingested,
                    Ok(Err(what)) => return Ok(Err(Skip::PassedOver(format!("it is {what}")))),
                    Err(skip) => return Ok(Err(skip)),
                },
            };
        let first_shard = first_shard.into_inner().expect("never held in a panic");
        if !first_shard.is_empty() && shards.len() > 1 {
            shards[0].blob = task.write_bytes("shard", &first_shard)?;
        } else if !first_shard.is_empty() {
            let file = bundle.take().map_or_else(|| task.create("shards"), Ok)?;
            shards[0].blob = bundle.insert(file).write_part(&first_shard)?;
        }
        Ok(Ok(ReadFile { shards, report }))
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
        let open = self.reading.origin.opener()?;
        Ok(move |task: &mut Task| {
            let mut bundle = None;
            let mut outputs = Vec::new();
            while let Some(found) = self.groups[task.index].get(outputs.len()) {
                let memory = task.release_memory();
                match self.read(&open, found, task, &mut bundle, &memory) {
                    // Two tasks each needed the other's memory, so this one begins its file again.
                    Err(error) if error.code == Code::Busy => {}
                    output => outputs.push(output?),
                }
            }
            bundle.map(BlobWriter::finish).transpose()?;
            Ok(outputs)
        })
    }
}

/// Returns an error that is the file's own fault as the inner one, which costs only that file.
pub fn blame_file<T>(read: Result<T>) -> Result<Result<T, Skip>> {
    match read {
        Err(error) if matches!(error.code, Code::UnreadableFile | Code::TooLarge) => {
            Ok(Err(Skip::Unreadable(error.detail)))
        }
        read => read.map(Ok),
    }
}

pub struct ProgressReader<'a> {
    pub file: Box<dyn Read>,
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl Read for ProgressReader<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        // A disk that fails is not a damaged file, and is worth another attempt.
        let count = self.file.read(out).map_err(crate::error::Error::from)?;
        (self.progress)(count as u64);
        Ok(count)
    }
}
