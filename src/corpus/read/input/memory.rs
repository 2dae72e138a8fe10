//! Reserves memory for a file as reading it turns out to need more.

use std::sync::Mutex;

use crate::corpus::MAX_DOCUMENT_BYTES;
use crate::error::Result;
use crate::memory::{MemoryConsumer, Reservation};

/// A record of up to this size fits in what every file reserves.
pub const ORDINARY_RECORD_BYTES: usize = 2 << 20;
/// A record is held as it was read, once more to be parsed, as its text, and in its shard.
const BYTES_PER_RECORD_BYTE: u64 = 5;
/// A window or a page of up to this size fits in what every file reserves.
const ORDINARY_BUFFER_BYTES: u64 = 16 << 20;

pub struct FileMemory {
    consumer: MemoryConsumer,
    /// In a small pool the pipeline reserves this much less than it would in a larger one.
    waived_bytes: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// The shards in flight need this much. It is zero once it has been reserved.
    pipeline_bytes: u64,
    longest_record: usize,
    /// These last until the file has been read.
    kept: Vec<Reservation>,
}

impl FileMemory {
    pub fn new(consumer: MemoryConsumer, pipeline_bytes: u64) -> Self {
        // However small the pool is, an ordinary file can be read.
        let waived_bytes = pipeline_bytes.saturating_sub(consumer.max_bytes() / 2);
        let pipeline_bytes = pipeline_bytes - waived_bytes;
        Self {
            consumer,
            waived_bytes,
            state: Mutex::new(State { pipeline_bytes, ..State::default() }),
        }
    }

    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().expect("never held in a panic")
    }

    /// The pipeline's memory comes with the first reservation, so that a file seldom has to wait
    /// while it holds some.
    fn reserve(&self, bytes: u64, purpose: &str) -> Result<Reservation> {
        let mut state = self.state();
        let mut bytes = bytes + state.pipeline_bytes;
        if bytes > self.consumer.max_bytes() {
            // The refusal must name a size that is enough.
            bytes += self.waived_bytes;
        }
        let mut reservation = self.consumer.reserve(bytes, purpose)?;
        let pipeline = reservation.split_off(std::mem::take(&mut state.pipeline_bytes));
        state.kept.push(pipeline);
        Ok(reservation)
    }

    /// Prepares for several shards to be in flight. A file of one small shard needs nothing.
    pub fn reserve_pipeline(&self) -> Result<()> {
        let is_reserved = self.state().pipeline_bytes == 0;
        if is_reserved { Ok(()) } else { self.reserve(0, "Reading it").map(drop) }
    }

    /// Prepares for a record that has reached `bytes`.
    pub fn reserve_record(&self, bytes: usize) -> Result<()> {
        if bytes <= ORDINARY_RECORD_BYTES {
            return Ok(());
        }
        let covered = self.state().longest_record.max(ORDINARY_RECORD_BYTES);
        if bytes > covered {
            let longest = bytes.next_multiple_of(ORDINARY_RECORD_BYTES);
            let more = (longest - covered) as u64 * BYTES_PER_RECORD_BYTE;
            if more + self.state().pipeline_bytes > self.consumer.max_bytes() {
                // The record's end has not come yet, and the refusal must not be one of many.
                let assumed = (2 * longest).max(MAX_DOCUMENT_BYTES);
                let purpose = format!("Reading a record of up to {} MiB", assumed >> 20);
                let needed = (assumed - covered) as u64 * BYTES_PER_RECORD_BYTE;
                return self.reserve(needed, &purpose).map(drop);
            }
            let reservation = self.reserve(more, "Reading its longest record")?;
            let mut state = self.state();
            state.longest_record = longest;
            state.kept.push(reservation);
        }
        Ok(())
    }

    /// Reserves a buffer of `bytes` that a library is about to fill.
    pub fn reserve_buffer(&self, bytes: u64, purpose: &str) -> Result<Option<Reservation>> {
        (bytes > ORDINARY_BUFFER_BYTES).then(|| self.reserve(bytes, purpose)).transpose()
    }

    /// Returns the largest buffer that could ever be reserved.
    pub fn max_buffer_bytes(&self) -> u64 {
        let max_bytes = self.consumer.max_bytes().saturating_sub(self.state().pipeline_bytes);
        max_bytes.max(ORDINARY_BUFFER_BYTES)
    }
}

/// Holds memory for a buffer that is replaced by others, and keeps what the largest needed.
#[derive(Default)]
pub struct GrowingBuffer {
    covered_bytes: u64,
    reservations: Vec<Reservation>,
}

impl GrowingBuffer {
    pub fn grow(&mut self, memory: &FileMemory, bytes: u64, purpose: &str) -> Result<()> {
        if bytes > self.covered_bytes.max(ORDINARY_BUFFER_BYTES) {
            self.reservations.push(memory.reserve(bytes - self.covered_bytes, purpose)?);
            self.covered_bytes = bytes;
        }
        Ok(())
    }
}
