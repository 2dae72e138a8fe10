//! Runs the unfinished tasks of one stage on the threads of one process.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::thread;

use serde_json::value::RawValue;

use super::protocol::{StageFile, receipt_path, stage_path};
use super::{Stage, Task, WorkerResources};
use crate::BUILD;
use crate::error::{Error, Result};
use crate::memory::MemoryPool;
use crate::store::Store;

pub struct Worker<'a> {
    store: &'a Store,
    folder: &'a str,
    resources: WorkerResources,
    progress: &'a (dyn Fn(u64) + Sync),
    file: StageFile<Box<RawValue>>,
    /// If several workers run the stage, each claims a task by creating a file in this folder.
    claims: Option<PathBuf>,
}

impl<'a> Worker<'a> {
    /// Reads the stage in `folder`.
    pub fn open(
        store: &'a Store,
        folder: &'a str,
        resources: WorkerResources,
        progress: &'a (dyn Fn(u64) + Sync),
    ) -> Result<Self> {
        let file: StageFile<_> = store.read_json(&stage_path(folder))?;
        if file.build != BUILD {
            return Err(Error::internal(format!(
                "Build {} planned this work, but the worker is {BUILD}. Give every node the \
                 server's build.",
                file.build
            )));
        }
        Ok(Self { store, folder, resources, progress, file, claims: None })
    }

    /// Makes this worker divide the tasks with the other workers of `team`, by claiming each one
    /// before it runs it.
    pub fn join(&mut self, team: u64) -> Result<()> {
        let folder = self.claims.insert(self.store.path(&format!("{}/claims-{team}", self.folder)));
        Ok(fs::create_dir_all(folder)?)
    }

    /// Returns whether the task is unfinished and this worker has claimed it.
    fn claim(&self, task: usize) -> Result<bool> {
        if self.store.path(&receipt_path(self.folder, task)).try_exists()? {
            return Ok(false);
        }
        match self.claims.as_ref().map(|claims| File::create_new(claims.join(task.to_string()))) {
            Some(Err(error)) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Some(Err(error)) => Err(error.into()),
            _ => Ok(true),
        }
    }

    pub fn stage_name(&self) -> &str {
        &self.file.name
    }

    /// Runs the stage, which must be an `S`, until every task has a receipt or one fails.
    pub fn run<S: Stage>(&self) -> Result<()> {
        let stage: S = serde_json::from_slice(self.file.stage.get().as_bytes())?;
        let run = stage.prepare(self.store)?;
        self.run_tasks(&stage.sizes(), stage.memory(), &|task| Ok(serde_json::to_vec(&run(task)?)?))
    }

    /// `run` returns a task's receipt. This is not generic, so it is compiled once for all stages.
    fn run_tasks(
        &self,
        sizes: &[u64],
        task_memory: u64,
        run: &(dyn Fn(&mut Task) -> Result<Vec<u8>> + Sync),
    ) -> Result<()> {
        let reported: Vec<_> = sizes.iter().map(|_| AtomicU64::new(0)).collect();
        let reporters: Vec<_> = reported
            .iter()
            .map(|reported| {
                move |units: u64| {
                    reported.fetch_add(units, Relaxed);
                    (self.progress)(units);
                }
            })
            .collect();

        let tasks_in_memory = (self.resources.memory / task_memory.max(1)).max(1) as usize;
        let threads = self.resources.threads.min(sizes.len()).min(tasks_in_memory);
        let for_task = WorkerResources {
            memory: self.resources.memory / threads.max(1) as u64,
            ..self.resources
        };
        let pool = MemoryPool::for_tasks(self.resources.memory, self.resources.memory_flag);
        let next = AtomicUsize::new(0);
        let failure = OnceLock::new();
        let (finished, to_commit) = crossbeam_channel::bounded::<(Task, Vec<u8>)>(threads);
        let work = |finished: crossbeam_channel::Sender<_>| loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= sizes.len() || failure.get().is_some() {
                return Ok(());
            }
            if !self.claim(index)? {
                continue;
            }
            let progress = &reporters[index];
            let mut task = Task::new(self.store, self.folder, index, for_task, &pool, progress);
            task.reserve(0, "A task")?;
            let receipt = run(&mut task)?;
            task.release_memory();
            task.advance(sizes[index].saturating_sub(reported[index].load(Relaxed)));
            finished
                .send((task, receipt))
                .map_err(|_| Error::internal("Tasks can no longer be committed."))?;
        };
        let record = |result: Result<()>| drop(result.map_err(|error| failure.set(error)));
        thread::scope(|scope| {
            for (finished, to_commit) in std::iter::repeat_n((finished, to_commit), threads) {
                scope.spawn(|| record(work(finished)));
                // Syncing waits on the disk, so it has threads of its own and the cores stay busy.
                scope.spawn(|| {
                    to_commit.into_iter().for_each(|(task, receipt)| record(task.commit(&receipt)))
                });
            }
        });
        failure.into_inner().map_or(Ok(()), Err)
    }
}
