//! The files and messages through which a coordinator and its workers talk.

use serde::{Deserialize, Serialize};

use crate::error::Error;

/// Tells a worker which stage to run, and which build planned it.
#[derive(Serialize, Deserialize)]
pub struct StageFile<S> {
    pub build: String,
    pub name: String,
    pub stage: S,
}

/// A worker prints each event as one line of JSON, for the executor that started it.
#[derive(Serialize, Deserialize)]
pub enum Event {
    /// This many more units of work are done.
    Progress(u64),
    Failed(Error),
}

pub fn stage_path(folder: &str) -> String {
    format!("{folder}/stage.json")
}

pub fn receipt_path(folder: &str, task: usize) -> String {
    format!("{folder}/{task:06}.receipt")
}
