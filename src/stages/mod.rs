//! Runs work as stages of tasks that survive a crash.
//!
//! A task reads files and writes files. It commits by syncing its outputs, which have names that no
//! other attempt uses, and then creating a receipt that must not exist yet. Everything downstream
//! follows receipts, so finished tasks are never run again and a stale worker can do no harm.

mod coordinator;
mod executor;
mod local;
mod monitor;
mod protocol;
mod resources;
mod slurm;
mod stage;
mod task;
mod worker;

pub use coordinator::Coordinator;
pub use executor::{Executor, Work};
pub use local::LocalExecutor;
pub use monitor::{Monitor, StageProgress};
pub use protocol::Event;
pub use resources::WorkerResources;
pub use slurm::{Clusters, SlurmExecutor};
pub use stage::Stage;
pub use task::Task;
pub use worker::Worker;

#[cfg(test)]
mod tests;
