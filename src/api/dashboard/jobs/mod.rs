//! The pages for jobs.

pub mod compare;
pub mod job;
pub mod list;
mod status;
