//! The life of a job: submitted, claimed, run operation by operation, and ended.

mod abandoned;
mod attempt;
mod control;
mod disk;
pub mod files;
mod housekeeping;
mod runner;
mod scheduler;
mod service;
mod submit;
mod transitions;

pub use runner::Runner;
pub use service::{Config, Jobs, blocking, work_folder};
pub use submit::Submission;
