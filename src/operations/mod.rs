//! The operations of a job. Each checks its part of the spec and plans its stages. The algorithms
//! that the stages call are in the domain modules.
//!
//! A new operation needs a folder, its `mod` line here, and a line in the list in `registry.rs`.

mod clean;
mod evaluate;
mod export;
mod import;
mod job;
mod labels;
mod pack;
mod profile;
mod registry;
mod shared;
mod sweep;
mod train;
mod train_classifier;

pub use clean::{CleanResult, CleanSpec, Preview};
pub use evaluate::EvaluateResult;
pub use export::ExportRoots;
pub use import::ImportResult;
pub use job::OperationOutput;
pub use labels::Labels;
pub use pack::PackResult;
pub use profile::ProfileResult;
pub use registry::{JobResult, JobSpec, Operation, run_stage};
pub use shared::{Environment, Existing, InputRef, Inputs, NamedModels, input_corpora};
pub use sweep::SweepResult;
pub use train::TrainResult;
pub use train_classifier::TrainClassifierResult;
