//! The trait that each stage of an operation implements.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Task;
use crate::error::Result;
use crate::store::Store;

/// A stage is a set of tasks that can run in any order, anywhere, and always give the same bytes.
pub trait Stage: Serialize + DeserializeOwned + Sync {
    /// Tells a worker which stage it was given, and the caller what is running.
    const NAME: &'static str;
    /// Names the unit of [`Stage::sizes`], such as `bytes`.
    const UNIT: &'static str;
    /// A task's receipt holds this value. It must be small, so bulk data goes in blobs.
    type Output: Serialize + DeserializeOwned + Send;

    /// Returns the size of each task, by which progress is measured.
    fn sizes(&self) -> Vec<u64>;

    /// Returns the bytes that one task may need and cannot spill. A worker runs only as many tasks
    /// at once as its memory can hold.
    fn memory(&self) -> u64 {
        0
    }

    /// Returns whether Slurm is to give its workers GPUs.
    fn uses_gpu(&self) -> bool {
        false
    }

    /// Loads what all tasks in one process need, and returns the function that runs a task.
    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync>;
}
