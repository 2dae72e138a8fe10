//! A task's view of the store: one attempt, and the output files that it has yet to commit.

use std::fs::File;

use serde::Serialize;

use super::WorkerResources;
use super::protocol::receipt_path;
use crate::commit_point::CommitPoint;
use crate::error::Result;
use crate::memory::{MemoryConsumer, MemoryPool, Reservation};
use crate::shuffle::{FrameWriter, MemoryBudget, PartitionWriter};
use crate::store::{Blob, BlobWriter, Store};

/// However small the budget, a document may take this much, so that ordinary ones always pass.
const MIN_DOCUMENT_ALLOWANCE_BYTES: u64 = 32 << 20;

pub struct Task<'a> {
    pub index: usize,
    pub store: &'a Store,
    /// The process has this many threads for all of its tasks together.
    pub threads: usize,
    /// Limits the task's working data. An output file's buffer may take a quarter as much again.
    pub budget: MemoryBudget,
    /// The tasks that run together share the worker's memory through this pool.
    pool: &'a MemoryPool,
    share_bytes: u64,
    reservation: Option<Reservation>,
    folder: &'a str,
    attempt: String,
    /// Lists the outputs that are not committed yet. They are removed if the task never commits.
    files: Vec<String>,
    unsynced_files: Vec<String>,
    /// [`Task::advance`] reports progress through this function.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Task<'a> {
    pub(super) fn new(
        store: &'a Store,
        folder: &'a str,
        index: usize,
        WorkerResources { threads, memory, .. }: WorkerResources,
        pool: &'a MemoryPool,
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        let attempt = uuid::Uuid::now_v7().simple().to_string();
        // The other half is for shards, and for what the allocator keeps.
        let budget = MemoryBudget { bytes: memory as usize / 2, spill_folder: store.path(folder) };
        Self {
            index,
            store,
            threads,
            budget,
            pool,
            share_bytes: memory,
            reservation: None,
            folder,
            attempt,
            files: Vec::new(),
            unsynced_files: Vec::new(),
            progress,
        }
    }

    /// Returns how much a document may take without a larger reservation than the task's share.
    pub fn document_allowance(&self) -> u64 {
        (self.share_bytes / 2).max(MIN_DOCUMENT_ALLOWANCE_BYTES)
    }

    /// Waits until the task has `bytes` that it cannot spill, beside its budget. That keeps other
    /// tasks from starting. The caller must hold no large buffer meanwhile.
    pub fn reserve(&mut self, bytes: u64, purpose: &str) -> Result<()> {
        let consumer = self.release_memory();
        let usual_budget = self.share_bytes / 2;
        self.budget.bytes = usual_budget as usize;
        if bytes <= self.document_allowance() {
            self.reservation = Some(consumer.reserve(self.share_bytes, purpose)?.recurring());
            return Ok(());
        }
        let total = (bytes + usual_budget).min(consumer.max_bytes()).max(bytes);
        self.reservation = Some(consumer.reserve(total, purpose)?);
        self.budget.bytes = (total - bytes).max(usual_budget / 8) as usize;
        Ok(())
    }

    /// Returns the most that [`Self::reserve`] can give.
    pub fn max_memory(&self) -> u64 {
        self.pool.consumer().max_bytes()
    }

    /// Gives up the task's memory. The consumer is for work that reserves its own as it goes.
    pub fn release_memory(&mut self) -> MemoryConsumer {
        self.reservation = None;
        self.pool.consumer()
    }

    fn next_path(&self, extension: &str) -> String {
        let number = self.files.len() + self.unsynced_files.len();
        format!("{}/{:06}-{}-{number}.{extension}", self.folder, self.index, self.attempt)
    }

    /// Begins an output file.
    pub fn create(&mut self, extension: &str) -> Result<BlobWriter> {
        let path = self.next_path(extension);
        self.files.push(path.clone());
        BlobWriter::create(self.store, path)
    }

    /// Begins an output file that is not synced, and returns its path. A machine's crash may spoil
    /// it after the task has committed, so its reader must notice that and be able to recover.
    pub fn create_unsynced(&mut self, extension: &str) -> Result<(String, File)> {
        let path = self.next_path(extension);
        self.unsynced_files.push(path.clone());
        Ok((path.clone(), File::create_new(self.store.path(&path))?))
    }

    pub fn create_frames<T: Serialize>(&mut self, extension: &str) -> Result<FrameWriter<T>> {
        self.create(extension).map(FrameWriter::new)
    }

    /// Begins an output file with a partition for each task of a later stage.
    pub fn create_partitioned(
        &mut self,
        extension: &str,
        partitions: usize,
    ) -> Result<PartitionWriter> {
        Ok(PartitionWriter::new(self.create(extension)?, partitions, &self.budget.divided_by(4)))
    }

    pub fn write_bytes(&mut self, extension: &str, bytes: &[u8]) -> Result<Blob> {
        self.create(extension)?.finish_with(&[bytes])
    }

    /// Writes an output file of one frame.
    pub fn write_frame<T: Serialize>(&mut self, extension: &str, frame: &T) -> Result<Blob> {
        let mut file = self.create_frames(extension)?;
        file.write(frame)?;
        file.finish()
    }

    /// Reports that `units` more of the task's size are done.
    pub fn advance(&self, units: u64) {
        (self.progress)(units);
    }

    /// Makes `receipt` the task's result, unless another attempt was first.
    pub(super) fn commit(mut self, receipt: &[u8]) -> Result<()> {
        self.files.iter().try_for_each(|file| self.store.sync(file))?;
        if !self.files.is_empty() {
            self.store.sync(self.folder)?;
        }
        CommitPoint::TaskSynced.reach();
        if self.store.create_once(&receipt_path(self.folder, self.index), receipt)? {
            self.files.clear();
            self.unsynced_files.clear();
        }
        CommitPoint::TaskCommitted.reach();
        Ok(())
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        for file in self.files.iter().chain(&self.unsynced_files) {
            // What cannot be removed now goes with the job's folder.
            let _ = std::fs::remove_file(self.store.path(file));
        }
    }
}
