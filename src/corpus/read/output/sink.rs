//! Parses and writes batches on several threads while one thread goes on reading the file.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::batch::{Batch, InputFile};
use super::notes::Notes;
use crate::corpus::read::input::limits::{Count, FileLimits, Meter};
use crate::corpus::read::refusal::{damaged, refusal};
use crate::corpus::read::{Format, Part, ReadOptions};
use crate::corpus::{SHARD_BYTES, Shard};
use crate::error::{Code, Result};
use crate::memory::MemoryConsumer;
use crate::store::Blob;

/// Caps how much of the file may be waiting or being parsed. A larger record goes through alone.
const IN_FLIGHT_BYTES: usize = 8 * SHARD_BYTES;

/// Writes the file of the shard with this index, which comes in two parts.
type WriteShard<'a> = dyn Fn(usize, [&[u8]; 2]) -> Result<Blob> + Sync + 'a;

/// Where a file's shards go.
pub struct Destination<'a> {
    /// It is called from several threads.
    pub write: &'a WriteShard<'a>,
    /// A folder on a real disk, for the formats that cannot be read as a stream.
    pub scratch: &'a Path,
    pub threads: usize,
    pub limits: FileLimits,
    pub memory: &'a MemoryConsumer,
}

impl Destination<'_> {
    /// One stream cannot feed more than a few threads. The extra one works while another waits for
    /// the disk.
    fn parsing_threads(&self) -> usize {
        self.threads.min(6) + 1
    }

    /// Estimates the memory for reading a file of ordinary records at full speed.
    pub(in crate::corpus::read) fn pipeline_bytes(&self) -> u64 {
        (2 * IN_FLIGHT_BYTES + 2 * SHARD_BYTES * self.parsing_threads()) as u64
    }
}

/// What a file turned out to be.
pub enum Detected {
    Read(Format),
    /// Describes a file that is not text, in words that follow "it is".
    NotText(&'static str),
}

/// Reads the sink's current file, whatever its format.
pub type ReadAnyFormat = fn(&mut dyn Read, &mut Sink) -> Result<Detected>;

type Parse = Box<dyn FnOnce(&mut Batch) + Send>;

/// The work that makes one shard.
#[derive(Default)]
struct ShardWork {
    index: usize,
    bytes: usize,
    parts: Vec<(Arc<InputFile>, Parse)>,
}

struct Finished {
    index: usize,
    bytes: usize,
    result: Result<(Option<Shard>, Notes)>,
}

/// Where a format's reader hands in the parts of its file.
pub struct Sink<'a> {
    pub options: &'a ReadOptions,
    pub file: Arc<InputFile>,
    /// It is set if the input is only a part of the file.
    pub part: Option<&'a Part>,
    /// The format that the caller or the file's name claims. It is set for textual formats only.
    pub claimed: Option<Format>,
    /// Lets an archive's reader have each member read, without knowing the other formats.
    pub read_file: ReadAnyFormat,
    pub meter: &'a Meter,
    /// How many parts have been handed in.
    pub submitted: u64,
    /// A reader sets this if its file turns out not to be text. It becomes `Detected::NotText`.
    pub not_text: Option<&'static str>,
    scratch: &'a Path,
    /// Starts the threads, which a file of one shard does without.
    start_threads: &'a dyn Fn(),
    open: ShardWork,
    queue: Sender<ShardWork>,
    results: Receiver<Finished>,
    in_flight: usize,
    finished: Vec<Finished>,
    stopped: bool,
}

impl Sink<'_> {
    /// Returns how many more bytes fill the current shard. The first shards are small, so that a
    /// small file still has work for several cores.
    pub fn wanted_bytes(&self) -> usize {
        let halvings = if self.part.is_some() { 0 } else { 4usize.saturating_sub(self.open.index) };
        (SHARD_BYTES >> halvings).saturating_sub(self.open.bytes)
    }

    /// Returns the number of the input's first line or row.
    pub fn first_record(&self) -> u64 {
        self.part.map_or(1, |part| part.first_record)
    }

    /// Queues `parse`, which holds about `bytes` of the file. It fails once reading on is
    /// pointless.
    pub fn submit(
        &mut self,
        bytes: usize,
        parse: impl FnOnce(&mut Batch) + Send + 'static,
    ) -> Result<()> {
        // Even an empty record takes some memory, and its id may repeat the file's name.
        self.open.bytes += bytes + 64 + self.file.name.len().saturating_sub(64);
        self.open.parts.push((self.file.clone(), Box::new(parse)));
        self.submitted += 1;
        if self.wanted_bytes() == 0 {
            self.meter.memory.reserve_pipeline()?;
            if self.open.index == 0 {
                (self.start_threads)();
            }
            self.dispatch();
        }
        if self.stopped { Err(refusal("Reading was stopped.")) } else { Ok(()) }
    }

    pub fn warn(&mut self, warning: impl std::fmt::Display) -> Result<()> {
        let member =
            self.file.member.as_ref().map_or(String::new(), |member| format!("`{member}`: "));
        let warning = format!("{member}{warning}");
        self.submit(0, |batch| batch.notes.warnings.push(warning))
    }

    /// Copies `input` to a file without a name, which is gone once it is closed. A part lands where
    /// it is in its own file, so that the offsets in it hold.
    pub fn spool(&self, mut input: impl Read) -> Result<File> {
        let mut file =
            std::io::BufWriter::with_capacity(256 << 10, tempfile::tempfile_in(self.scratch)?);
        file.seek(SeekFrom::Start(self.part.map_or(0, |part| part.bytes.start)))?;
        std::io::copy(&mut input, &mut file)?;
        file.rewind()?;
        Ok(file.into_parts().0)
    }

    fn dispatch(&mut self) {
        let next = ShardWork { index: self.open.index + 1, ..ShardWork::default() };
        let work = std::mem::replace(&mut self.open, next);
        while self.in_flight > 0 && self.in_flight + work.bytes > IN_FLIGHT_BYTES {
            self.collect();
        }
        self.in_flight += work.bytes;
        self.queue.send(work).expect("the threads outlive the sink");
    }

    fn collect(&mut self) {
        let finished = self.results.recv().expect("all work is answered");
        self.in_flight -= finished.bytes;
        self.stopped |= finished
            .result
            .as_ref()
            .map_or(true, |(_, notes)| self.options.strict && notes.unreadable.count > 0);
        self.finished.push(finished);
    }
}

/// Runs `read_file` on `input`, and writes what it submits as shards.
pub fn write_shards(
    (name, part): (&str, Option<&Part>),
    input: &mut dyn Read,
    options: &ReadOptions,
    destination: &Destination,
    meter: &Meter,
    read_file: ReadAnyFormat,
) -> Result<(Vec<Shard>, Notes, Detected)> {
    let file = Arc::new(InputFile { name: name.to_owned(), member: None, depth: 0 });
    let (queue, queued) = bounded::<ShardWork>(1);
    let (answer, results) = unbounded();
    let new_batch = || Batch {
        file: file.clone(),
        options,
        memory: &meter.memory,
        shard: Default::default(),
        has_cells: false,
        notes: Notes::default(),
        max_bytes: 0,
    };
    let parse = |batch: &mut Batch, ShardWork { index, bytes, parts }| {
        // Escapes and generated ids make documents larger than their records.
        batch.max_bytes = (64 << 20) + 8 * bytes;
        let result = catch_panics(|| write_shard(batch, index, parts, destination, meter));
        let _ = answer.send(Finished { index, bytes, result });
    };
    let parse_queued = || {
        let mut batch = new_batch();
        queued.iter().for_each(|work| parse(&mut batch, work));
    };
    let (mut finished, stopped, outcome) = thread::scope(|scope| {
        let start_threads =
            || (0..destination.parsing_threads()).for_each(|_| _ = scope.spawn(parse_queued));
        let mut sink = Sink {
            options,
            file: file.clone(),
            part,
            claimed: None,
            read_file,
            meter,
            submitted: 0,
            not_text: None,
            scratch: destination.scratch,
            start_threads: &start_threads,
            open: ShardWork::default(),
            queue,
            results,
            in_flight: 0,
            finished: Vec::new(),
            stopped: false,
        };
        let outcome = catch_panics(|| read_file(input, &mut sink));
        let stopped = sink.stopped;
        if outcome.is_ok() && sink.open.bytes > 0 {
            let is_only_shard = sink.open.index == 0;
            sink.dispatch();
            if is_only_shard {
                parse(&mut new_batch(), queued.recv().expect("it was just sent"));
            }
        }
        while sink.in_flight > 0 {
            sink.collect();
        }
        (sink.finished, stopped, outcome)
    });

    finished.sort_by_key(|finished| finished.index);
    let mut shards = Vec::new();
    let mut all_notes = Notes::default();
    for Finished { result, .. } in finished {
        let (shard, notes) = result?;
        shards.extend(shard);
        all_notes.append(notes);
    }
    if stopped {
        // No shard failed, so it was `strict`, and the notes say why.
        return Err(all_notes.conclude(0, options).expect_err("a record is unreadable"));
    }
    Ok((shards, all_notes, outcome?))
}

fn write_shard(
    batch: &mut Batch,
    index: usize,
    parts: Vec<(Arc<InputFile>, Parse)>,
    destination: &Destination,
    meter: &Meter,
) -> Result<(Option<Shard>, Notes)> {
    for (file, parse) in parts {
        batch.file = file;
        parse(batch);
    }
    let bytes = batch.shard.bytes();
    // Billions of null rows take a few bytes of Parquet.
    let metered = meter.add(Count::Stored, bytes + 16 * batch.notes.unreadable.count as usize);
    let shard = metered.and_then(|()| match batch.shard.totals().documents {
        0 => Ok(None),
        _ if bytes > batch.max_bytes => Err(Code::TooLarge.error(
            "Its documents' ids, which repeat its path, are many times as long as their texts. Use \
             a shorter path.",
        )),
        _ => batch.shard.close_with(|file| (destination.write)(index, file)).map(Some),
    });
    batch.shard.clear();
    Ok((shard?, std::mem::take(&mut batch.notes)))
}

/// Turns a panic into an error, since the Arrow and Parquet libraries report some kinds of damage
/// by panicking.
fn catch_panics<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|_| Err(damaged("its structure contradicts itself")))
}
