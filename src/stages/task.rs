//! A task's view of the store: one attempt, and the output files that it has yet to commit.

use std::io::Write;

use serde::Serialize;

use super::WorkerResources;
use super::protocol::receipt_path;
use crate::commit_point::CommitPoint;
use crate::error::Result;
use crate::shuffle::{FrameWriter, MemoryBudget, PartitionWriter};
use crate::store::{Blob, BlobWriter, Store};

pub struct Task<'a> {
    pub index: usize,
    pub store: &'a Store,
    /// The process has this many threads for all of its tasks together.
    pub threads: usize,
    /// Limits the task's working data. An output file's buffer may take a quarter as much again.
    pub budget: MemoryBudget,
    folder: &'a str,
    attempt: String,
    /// Lists the outputs that are not committed yet. They are removed if the task never commits.
    files: Vec<String>,
    /// [`Task::advance`] reports progress through this function.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Task<'a> {
    pub(super) fn new(
        store: &'a Store,
        folder: &'a str,
        index: usize,
        WorkerResources { threads, memory }: WorkerResources,
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        let attempt = uuid::Uuid::now_v7().simple().to_string();
        // The other half is for shards, and for what the allocator keeps.
        let budget = MemoryBudget { bytes: memory as usize / 2, spill_folder: store.path(folder) };
        Self { index, store, threads, budget, folder, attempt, files: Vec::new(), progress }
    }

    /// Begins an output file.
    pub fn create(&mut self, extension: &str) -> Result<BlobWriter> {
        let path = format!(
            "{}/{:06}-{}-{}.{extension}",
            self.folder,
            self.index,
            self.attempt,
            self.files.len()
        );
        self.files.push(path.clone());
        BlobWriter::create(self.store, path)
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
        let mut file = self.create(extension)?;
        file.write_all(bytes)?;
        file.finish()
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
        }
        CommitPoint::TaskCommitted.reach();
        Ok(())
    }
}

impl Drop for Task<'_> {
    fn drop(&mut self) {
        for file in &self.files {
            // What cannot be removed now goes with the job's folder.
            let _ = std::fs::remove_file(self.store.path(file));
        }
    }
}
