//! Arrow IPC: the file form, which Feather is, and the stream form, which `datasets` saves.

use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};
use arrow_schema::ArrowError;

use crate::corpus::read::input::memory::{FileMemory, GrowingBuffer};
use crate::corpus::read::input::window::Window;
use crate::corpus::read::output::sink::Sink;
use crate::corpus::read::parse::columns::Columns;
use crate::corpus::read::reader::Reader;
use crate::corpus::read::refusal::{damaged, unreadable};
use crate::error::{Error, Result};

/// A batch takes this many times its bytes in the file. Feather is compressed by default, and the
/// library tells a batch's real size only after it has been decompressed.
const FEATHER_EXPANSION: u64 = 6;
const STREAM_EXPANSION: u64 = 2;

pub const READER: Reader = Reader {
    extensions: &["arrow", "feather"],
    has_magic: Some(|head| head.starts_with(b"ARROW1\0") || head.starts_with(&[0xff; 4])),
    read,
};

fn read(mut input: Window, sink: &mut Sink) -> Result<()> {
    if input.peek(6)?.starts_with(b"ARROW1") {
        // The index is at the end.
        let file = Watched::new(BufReader::new(sink.spool(input)?), FEATHER_EXPANSION, sink);
        return read_batches(FileReader::try_new(file, None).map_err(to_error)?, sink);
    }
    // Streams that `cat` joined follow one another.
    while !input.peek(1)?.is_empty() {
        let mut stream = Watched::new(&mut input, STREAM_EXPANSION, sink);
        read_batches(StreamReader::try_new(&mut stream, None).map_err(to_error)?, sink)?;
        if stream.ran_out {
            sink.warn("The Arrow stream has no end marker, so it may have been cut short.")?;
        }
    }
    Ok(())
}

fn read_batches(mut reader: impl RecordBatchReader, sink: &mut Sink) -> Result<()> {
    let mut columns = Columns::new(&reader.schema(), sink)?;
    reader.try_for_each(|batch| columns.submit(&batch.map_err(to_error)?, sink))
}

fn to_error(error: ArrowError) -> Error {
    match error {
        ArrowError::IoError(_, error) => unreadable(error),
        error => damaged(error),
    }
}

/// Reserves memory for the batch that the library asks for, and notes whether it asked for more
/// than there was, since it takes that for a clean end.
struct Watched<R> {
    input: R,
    ran_out: bool,
    expansion: u64,
    memory: Arc<FileMemory>,
    batch: GrowingBuffer,
}

impl<R> Watched<R> {
    fn new(input: R, expansion: u64, sink: &Sink) -> Self {
        let memory = sink.meter.memory.clone();
        Self { input, ran_out: false, expansion, memory, batch: GrowingBuffer::default() }
    }
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let bytes = out.len() as u64 * self.expansion;
        self.batch.grow(&self.memory, bytes, "Its largest record batch")?;
        self.input.read(out).inspect(|count| self.ran_out |= *count == 0 && !out.is_empty())
    }
}

impl<R: Seek> Seek for Watched<R> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.input.seek(to)
    }
}
