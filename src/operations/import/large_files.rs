//! The stages of `import` that have many tasks read one large file.

use std::io::Read;
use std::ops::Range;
use std::sync::Mutex;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::origin::Opener;
use super::read::{ProgressReader, ReadFile, Reading, blame_file};
use crate::corpus::read::{Destination, Part, ReadPart, SplitFile};
use crate::corpus::{Found, Skip};
use crate::error::{Code, Result};
use crate::scale::scaled;
use crate::stages::{Coordinator, Stage, Task};
use crate::store::{Blob, Store};

const MIN_PART_BYTES: u64 = 64 << 20;
/// An import is cut into about this many tasks at most. With that many files, none need be split.
const TARGET_PARTS: u64 = 1024;
/// A split file is read twice, which fewer parts would not repay.
const MIN_PARTS: u64 = 4;

impl Reading {
    /// Reads those of the `files` that are large and can be split. Returns what came of each.
    pub fn read_large<'a>(
        &self,
        files: &'a [Found],
        stages: &mut Coordinator,
    ) -> Result<Vec<(&'a Found, Result<ReadFile, Skip>)>> {
        let total: u64 = files.iter().map(Found::size).sum();
        let part_bytes = scaled(MIN_PART_BYTES).max(total / TARGET_PARTS);
        let large =
            files.iter().filter(|found| found.size() >= MIN_PARTS * part_bytes).collect_vec();
        if large.is_empty() {
            return Ok(Vec::new());
        }
        let files = large.iter().copied().cloned().collect();
        let splits = stages.run(&FindParts { reading: self.clone(), files, part_bytes })?;
        let splits =
            large.into_iter().zip(splits).filter_map(|(found, split)| Some((found, split?)));
        let splits = splits.collect_vec();
        let parts = splits.iter().flat_map(|(found, split)| {
            split.parts.iter().map(|part| ((*found).clone(), part.clone()))
        });
        let stage = ReadParts { reading: self.clone(), parts: parts.collect() };
        let mut outputs = stages.run(&stage)?.into_iter();
        let join = |(found, split): (&'a Found, SplitFile)| {
            let own = outputs.by_ref().take(split.parts.len()).collect_vec();
            let joined = match own.into_iter().try_collect() {
                Ok(parts) => {
                    blame_file(split.join(&found.name, parts, &self.options, self.limits))?
                }
                Err(skip) => Err(skip),
            };
            Ok((found, joined.map(|(shards, report)| ReadFile { shards, report })))
        };
        splits.into_iter().map(join).collect()
    }
}

/// Opens a `range` of a file, and reports what is read as progress.
fn open_range<'a>(
    open: &Opener,
    found: &Found,
    range: Range<u64>,
    progress: &'a (dyn Fn(u64) + Sync),
) -> Result<Box<dyn Read + 'a>> {
    match open(found, Some(range))? {
        Ok(file) => Ok(Box::new(ProgressReader { file, progress })),
        Err(error) => {
            let reason = format!("It cannot be opened: {error}.");
            Skip::of_error(&error, reason.clone()).check(&found.name)?;
            Err(Code::UnreadableFile.error(reason))
        }
    }
}

/// Finds each file's parts. One that cannot be split is left to the stage that reads whole files.
#[derive(Serialize, Deserialize)]
pub struct FindParts {
    reading: Reading,
    files: Vec<Found>,
    part_bytes: u64,
}

impl Stage for FindParts {
    const NAME: &'static str = "find_parts";
    const UNIT: &'static str = "bytes";
    type Output = Option<SplitFile>;

    fn sizes(&self) -> Vec<u64> {
        self.files.iter().map(Found::size).collect()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        let Reading { options, origin, limits } = &self.reading;
        let open = origin.opener()?;
        Ok(move |task: &mut Task| {
            let found = &self.files[task.index];
            // The limit may differ in a later attempt, so it must not decide which tasks there are.
            if found.size() > limits.bytes {
                return Ok(None);
            }
            let destination = Destination {
                write: &|_, _| Ok(Blob::default()),
                scratch: store.root(),
                threads: 1,
                limits: *limits,
                memory: &task.release_memory(),
            };
            let open = |range| open_range(&open, found, range, task.progress);
            let split = SplitFile::find(
                &found.name,
                found.size(),
                self.part_bytes,
                &open,
                options,
                &destination,
            );
            Ok(blame_file(split)?.ok().flatten())
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct ReadParts {
    reading: Reading,
    parts: Vec<(Found, Part)>,
}

impl Stage for ReadParts {
    const NAME: &'static str = "read_parts";
    const UNIT: &'static str = "bytes";
    type Output = Result<ReadPart, Skip>;

    fn sizes(&self) -> Vec<u64> {
        self.parts.iter().map(|(_, part)| part.bytes.end - part.bytes.start).collect()
    }

    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync> {
        let Reading { options, origin, limits } = &self.reading;
        let open = origin.opener()?;
        Ok(move |task: &mut Task| {
            let (found, part) = &self.parts[task.index];
            let progress = task.progress;
            let open = |range| open_range(&open, found, range, progress);
            // Threads that have no task of their own help to parse.
            let threads = (task.threads / self.parts.len()).max(1);
            loop {
                let memory = &task.release_memory();
                let shared_task = Mutex::new(&mut *task);
                let write = |_, file: [&[u8]; 2]| {
                    let out = shared_task.lock().expect("never held in a panic").create("shard")?;
                    out.finish_with(&file)
                };
                let scratch = store.root();
                let destination =
                    Destination { write: &write, scratch, threads, limits: *limits, memory };
                match part.read(&found.name, &open, options, &destination) {
                    // Two tasks each needed the other's memory, so this one begins again.
                    Err(error) if error.code == Code::Busy => {}
                    // A lack of memory is no fault of the file.
                    Err(error) if memory.refusal().is_some() => return Err(error),
                    read => return blame_file(read),
                }
            }
        })
    }
}
