//! Has an operation's stages run one after another, and collects their receipts.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::{Executor, Stage, StageFile, receipt_path, stage_path};
use crate::BUILD;
use crate::error::{Code, Result};
use crate::store::Store;

/// How far the current stage is.
#[derive(Clone, Debug)]
pub struct StageProgress {
    pub stage: &'static str,
    pub unit: &'static str,
    pub done: u64,
    pub total: u64,
    /// What earlier attempts had done, which does not count towards the rate.
    pub resumed: u64,
    pub started: Instant,
}

/// Lets another thread watch an operation and stop it.
#[derive(Default)]
pub struct Monitor {
    progress: Mutex<Option<StageProgress>>,
    stopped: AtomicBool,
}

impl Monitor {
    pub fn progress(&self) -> Option<StageProgress> {
        self.progress.lock().expect("never held in a panic").clone()
    }

    pub fn advance(&self, units: u64) {
        if let Some(progress) = &mut *self.progress.lock().expect("never held in a panic") {
            progress.done = progress.total.min(progress.done + units);
        }
    }

    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Fails once the work is no longer wanted.
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) {
            Err(Code::WorkerLost.error("The work was stopped."))
        } else {
            Ok(())
        }
    }
}

pub struct Coordinator<'a> {
    pub store: &'a Store,
    executor: &'a dyn Executor,
    pub monitor: &'a Monitor,
    folder: String,
    stages_begun: usize,
}

impl<'a> Coordinator<'a> {
    /// Work is kept in `folder`. The same stages, run there again in the same order, resume.
    pub fn new(
        store: &'a Store,
        executor: &'a dyn Executor,
        monitor: &'a Monitor,
        folder: String,
    ) -> Self {
        Self { store, executor, monitor, folder, stages_begun: 0 }
    }

    /// Runs the tasks that have no receipt yet, and returns the outputs of all, in order.
    pub fn run<S: Stage>(&mut self, stage: &S) -> Result<Vec<S::Output>> {
        self.monitor.check()?;
        let folder = format!("{}/{:02}-{}", self.folder, self.stages_begun, S::NAME);
        self.stages_begun += 1;
        let sizes = stage.sizes();
        let receipts: Vec<_> = (0..sizes.len()).map(|task| receipt_path(&folder, task)).collect();
        let finished =
            receipts.iter().zip(&sizes).filter(|(receipt, _)| self.store.path(receipt).exists());
        let finished: Vec<u64> = finished.map(|(_, size)| *size).collect();

        let (done, total) = (finished.iter().sum(), sizes.iter().sum());
        let started = Instant::now();
        let progress =
            StageProgress { stage: S::NAME, unit: S::UNIT, done, total, resumed: done, started };
        *self.monitor.progress.lock().expect("never held in a panic") = Some(progress);
        if finished.len() < sizes.len() {
            self.store.create_folder(&folder)?;
            let file = StageFile { build: BUILD.into(), name: S::NAME.into(), stage };
            self.store.replace_json(&stage_path(&folder), &file)?;
            self.executor.run(self.store, &folder, self.monitor)?;
            if S::UNIT == "bytes" {
                metrics::counter!("corpusmill_processed_bytes_total", "stage" => S::NAME)
                    .increment(total - done);
            }
        }
        tracing::debug!(
            stage = S::NAME,
            tasks = sizes.len(),
            resumed = finished.len(),
            seconds = started.elapsed().as_secs_f64(),
            "stage finished"
        );
        receipts.iter().map(|receipt| self.store.read_json(receipt)).collect()
    }

    /// Runs a stage that has exactly one task.
    pub fn run_one<S: Stage>(&mut self, stage: &S) -> Result<S::Output> {
        Ok(self.run(stage)?.pop().expect("the stage has one task"))
    }
}
