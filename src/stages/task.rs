//! One attempt at one task.

use serde::Serialize;

use super::receipt_path;
use crate::error::Result;
use crate::store::{Blob, BlobWriter, FrameWriter, Store};

pub struct Task<'a> {
    pub index: usize,
    pub store: &'a Store,
    /// How many threads the process has for all its tasks.
    pub threads: usize,
    folder: &'a str,
    attempt: String,
    /// Outputs that are not committed yet. They are removed if the task never is.
    files: Vec<String>,
    /// What [`Task::advance`] calls.
    pub progress: &'a (dyn Fn(u64) + Sync),
}

impl<'a> Task<'a> {
    pub(super) fn new(
        store: &'a Store,
        folder: &'a str,
        index: usize,
        threads: usize,
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Self {
        let attempt = uuid::Uuid::now_v7().simple().to_string();
        Self { index, store, threads, folder, attempt, files: Vec::new(), progress }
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

    /// Makes `output` the task's result, unless another attempt was first.
    pub(super) fn commit(mut self, output: &impl Serialize) -> Result<()> {
        self.files.iter().try_for_each(|file| self.store.sync(file))?;
        if !self.files.is_empty() {
            self.store.sync(self.folder)?;
        }
        if self
            .store
            .create_once(&receipt_path(self.folder, self.index), &serde_json::to_vec(output)?)?
        {
            self.files.clear();
        }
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
