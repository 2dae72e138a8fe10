//! Reserves memory for each page of a Parquet file before the library decompresses it. By default
//! pyarrow puts 1,024 values in a page, however long they are.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaData;
use parquet::file::reader::{ChunkReader, Length};

use super::memory::{FileMemory, GrowingBuffer};

const DICTIONARY_PAGE: u64 = 2;

pub struct ReservingFile {
    file: File,
    memory: Arc<FileMemory>,
    /// Holds where each column chunk begins, and its column, in order of position.
    chunks: Vec<(u64, usize)>,
    state: Mutex<(Vec<Column>, GrowingBuffer)>,
}

/// The sizes of the pages that the reader of one column may hold.
#[derive(Clone, Default)]
struct Column {
    dictionary_bytes: u64,
    data_bytes: u64,
    /// The rows of a batch keep the page before alive.
    previous_bytes: u64,
}

impl ReservingFile {
    pub fn new(file: File, metadata: &ParquetMetaData, memory: Arc<FileMemory>) -> Self {
        let groups = metadata.row_groups().iter();
        let columns = groups.flat_map(|group| group.columns().iter().enumerate());
        let mut chunks: Vec<_> =
            columns.map(|(index, chunk)| (chunk.byte_range().0, index)).collect();
        chunks.sort_unstable();
        let columns =
            vec![Column::default(); metadata.file_metadata().schema_descr().num_columns()];
        Self { file, memory, chunks, state: Mutex::new((columns, GrowingBuffer::default())) }
    }

    /// Returns the kind, the size and the compressed size of the page at `start`. The library keeps
    /// page headers to itself. These are the header's first three fields, in Thrift's compact form.
    fn page_header(&self, start: u64) -> Option<[u64; 3]> {
        let mut header = [0; 18];
        let length = self.file.read_at(&mut header, start).ok()?;
        let mut rest = &header[..length];
        let mut next_field = || {
            let (zigzag, after) =
                postcard::take_from_bytes::<u32>(rest.strip_prefix(&[0x15])?).ok()?;
            rest = after;
            Some(u64::from(zigzag >> 1))
        };
        Some([next_field()?, next_field()?, next_field()?])
    }

    fn reserve_page(&self, start: u64) -> Option<crate::error::Result<()>> {
        let [kind, bytes, compressed_bytes] = self.page_header(start)?;
        let chunk = self.chunks.partition_point(|(begins, _)| *begins <= start).checked_sub(1)?;
        let (columns, buffer) = &mut *self.state.lock().expect("never held in a panic");
        let column = columns.get_mut(self.chunks[chunk].1)?;
        column.previous_bytes = match kind {
            DICTIONARY_PAGE => std::mem::replace(&mut column.dictionary_bytes, bytes),
            _ => std::mem::replace(&mut column.data_bytes, bytes),
        };
        let held =
            |column: &Column| column.dictionary_bytes + column.data_bytes + column.previous_bytes;
        let needed = columns.iter().map(held).sum::<u64>() + compressed_bytes;
        let purpose = "Its largest page, which pyarrow's `write_batch_size=16` would make smaller,";
        Some(buffer.grow(&self.memory, needed, purpose))
    }
}

impl Length for ReservingFile {
    fn len(&self) -> u64 {
        self.file.len()
    }
}

impl ChunkReader for ReservingFile {
    type T = <File as ChunkReader>::T;

    /// The library reads each page's header through this.
    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        let reserved = self.reserve_page(start).transpose();
        reserved.map_err(|error| ParquetError::External(error.into()))?;
        self.file.get_read(start)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        self.file.get_bytes(start, length)
    }
}
