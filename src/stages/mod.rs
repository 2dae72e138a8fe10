//! Runs work as stages of tasks that survive a crash.
//!
//! A task reads files and writes files. It commits by syncing its outputs, which have names that no
//! other attempt uses, and then creating a receipt that must not exist yet. Everything downstream
//! follows receipts, so finished tasks are never run again and a stale worker can do no harm.

mod coordinator;
mod executor;
mod local;
mod monitor;
mod slurm;
mod task;
mod worker;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use coordinator::Coordinator;
pub use executor::{Executor, Work};
pub use local::LocalExecutor;
pub use monitor::{Monitor, StageProgress};
pub use slurm::SlurmExecutor;
pub use task::Task;
pub use worker::{Event, Worker};

use crate::error::Result;
use crate::store::Store;

/// A set of tasks that can run in any order, anywhere, and always give the same bytes.
pub trait Stage: Serialize + DeserializeOwned + Sync {
    /// Tells a worker which stage it was given, and the caller what is running.
    const NAME: &'static str;
    /// What [`Stage::sizes`] counts.
    const UNIT: &'static str;
    /// What a task's receipt holds. It is small: bulk goes in blobs.
    type Output: Serialize + DeserializeOwned + Send;

    /// How much work each task is.
    fn sizes(&self) -> Vec<u64>;

    /// The memory that one task may need and cannot spill. Only so many run at once as that allows.
    fn memory(&self) -> u64 {
        0
    }

    /// Loads what the tasks of one process share, and returns the function that runs one.
    fn prepare(&self, store: &Store) -> Result<impl Fn(&mut Task) -> Result<Self::Output> + Sync>;
}

/// What a worker may use.
#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub threads: usize,
    /// In bytes.
    pub memory: u64,
}

/// What a worker reads to learn its work.
#[derive(Serialize, Deserialize)]
struct StageFile<S> {
    build: String,
    name: String,
    stage: S,
}

fn stage_path(folder: &str) -> String {
    format!("{folder}/stage.json")
}

fn receipt_path(folder: &str, task: usize) -> String {
    format!("{folder}/{task:06}.receipt")
}

#[cfg(test)]
mod tests;
