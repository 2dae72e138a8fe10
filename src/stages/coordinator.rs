//! Runs an operation's stages one after another on an executor, and collects their receipts.

use std::time::Instant;

use super::protocol::{StageFile, receipt_path, stage_path};
use super::{Executor, Monitor, Stage, StageProgress, Work};
use crate::BUILD;
use crate::error::Result;
use crate::store::Store;

pub struct Coordinator<'a> {
    pub store: &'a Store,
    executor: &'a dyn Executor,
    pub monitor: &'a Monitor,
    folder: String,
    stages_begun: usize,
    is_resumed: bool,
}

impl<'a> Coordinator<'a> {
    /// Keeps the work in `folder`. Stages resume if they are run there again in the same order.
    pub fn new(
        store: &'a Store,
        executor: &'a dyn Executor,
        monitor: &'a Monitor,
        folder: String,
    ) -> Self {
        let is_resumed = store.path(&folder).exists();
        Self { store, executor, monitor, folder, stages_begun: 0, is_resumed }
    }

    /// Runs the tasks that have no receipt yet, and returns the outputs of all, in order.
    pub fn run<S: Stage>(&mut self, stage: &S) -> Result<Vec<S::Output>> {
        self.monitor.check()?;
        let folder = self.next_folder(S::NAME);
        self.stages_begun += 1;
        let sizes = stage.sizes();
        self.store.create_folder(&folder)?;
        let work = Work {
            store: self.store,
            folder: &folder,
            tasks: sizes.len(),
            uses_gpu: stage.uses_gpu(),
        };
        let unfinished = work.unfinished()?;
        let total: u64 = sizes.iter().sum();
        let started = Instant::now();
        let done = total - unfinished.iter().map(|task| sizes[*task]).sum::<u64>();
        self.monitor.begin(StageProgress {
            stage: S::NAME,
            unit: S::UNIT,
            done,
            total,
            resumed: done,
            started,
        });
        if !unfinished.is_empty() {
            let file = StageFile { build: BUILD.into(), name: S::NAME.into(), stage };
            self.store.replace_json(&stage_path(&folder), &file)?;
            self.monitor.log(format!(
                "Stage `{}` has {} of {} tasks to run.",
                S::NAME,
                unfinished.len(),
                sizes.len()
            ));
            self.executor.run(&work, self.monitor)?;
            if S::UNIT == "bytes" {
                metrics::counter!("corpusmill_processed_bytes_total", "stage" => S::NAME)
                    .increment(total - done);
            }
        }
        tracing::debug!(
            stage = S::NAME,
            tasks = sizes.len(),
            resumed = sizes.len() - unfinished.len(),
            seconds = started.elapsed().as_secs_f64(),
            "stage finished"
        );
        (0..sizes.len()).map(|task| self.store.read_json(&receipt_path(&folder, task))).collect()
    }

    fn next_folder(&self, stage: &str) -> String {
        format!("{}/{:02}-{stage}", self.folder, self.stages_begun)
    }

    /// Returns whether an earlier attempt finished the first task of the next stage, an `S`.
    pub fn has_begun<S: Stage>(&self) -> bool {
        self.store.path(&receipt_path(&self.next_folder(S::NAME), 0)).exists()
    }

    /// Returns whether an earlier attempt has begun the operation.
    pub fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    /// Discards the work of all stages so far.
    pub fn start_over(&mut self) {
        self.store.remove_folder(&self.folder);
        self.stages_begun = 0;
    }

    /// Returns a path beside the work folder. Unlike that folder, it is still used after an upgrade
    /// to another build.
    pub fn job_path(&self, name: &str) -> String {
        format!("{}/{name}", self.folder.rsplit_once('/').map_or("", |(job, _)| job))
    }

    /// Runs a stage that has exactly one task.
    pub fn run_one<S: Stage>(&mut self, stage: &S) -> Result<S::Output> {
        Ok(self.run(stage)?.pop().expect("the stage has one task"))
    }
}
