//! The life of a job: submitted, claimed, run operation by operation, and ended.

mod attempt;
mod control;
pub mod files;
mod housekeeping;
mod runner;
mod scheduler;
mod service;
mod submit;
mod transitions;

pub use runner::Runner;
use service::work_folder;
pub use service::{Config, Jobs, blocking};
pub use submit::Submission;
