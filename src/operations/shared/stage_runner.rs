//! Finds a stage's code by its name, which is all that a worker process is told.

use std::any::TypeId;

use crate::error::{Error, Result};
use crate::stages::{Stage, Worker};

pub struct StageRunner {
    pub name: &'static str,
    pub type_id: TypeId,
    run: fn(&Worker) -> Result<()>,
}

impl StageRunner {
    pub fn of<S: Stage + 'static>() -> Self {
        Self { name: S::NAME, type_id: TypeId::of::<S>(), run: |worker| worker.run::<S>() }
    }

    /// Runs the one of `stages` that `worker` was given.
    pub fn dispatch(stages: &[Self], worker: &Worker) -> Result<()> {
        let name = worker.stage_name();
        match stages.iter().find(|stage| stage.name == name) {
            Some(stage) => (stage.run)(worker),
            None => Err(Error::internal(format!("There is no stage `{name}`."))),
        }
    }
}
