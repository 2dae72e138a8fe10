//! The interface of an executor, which decides only where a stage's tasks run.

use std::collections::HashSet;
use std::ffi::OsString;
use std::process::Command;

use super::protocol::receipt_path;
use super::{Monitor, WorkerResources};
use crate::error::Result;
use crate::store::Store;

pub trait Executor: Send + Sync {
    /// Returns once every task has a receipt, one fails, or `monitor` says to stop.
    fn run(&self, work: &Work, monitor: &Monitor) -> Result<()>;

    /// Returns the folders of the stages whose workers may be running without a server.
    fn remote_stages(&self, _: &Store) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// Stops the workers of one of those stages.
    fn cancel(&self, _: &Store, _stage_folder: &str) -> Result<()> {
        Ok(())
    }
}

/// Points to a stage whose plan has been written to its folder.
pub struct Work<'a> {
    pub store: &'a Store,
    pub folder: &'a str,
    pub tasks: usize,
    pub uses_gpu: bool,
}

impl Work<'_> {
    /// Returns the tasks that have no receipt. It lists the folder instead of testing each name,
    /// because NFS caches the absence of a file for a while.
    pub(super) fn unfinished(&self) -> Result<Vec<usize>> {
        let present: HashSet<_> = self
            .store
            .list(self.folder)?
            .into_iter()
            .map(|name| format!("{}/{name}", self.folder))
            .collect();
        Ok((0..self.tasks)
            .filter(|task| !present.contains(&receipt_path(self.folder, *task)))
            .collect())
    }

    /// Returns the command-line arguments that start a worker on this stage.
    pub(super) fn arguments(
        &self,
        WorkerResources { threads, memory, memory_flag }: WorkerResources,
    ) -> Vec<OsString> {
        let plain = [
            "worker",
            "--stage",
            self.folder,
            "--threads",
            &threads.to_string(),
            "--memory",
            &memory.to_string(),
            "--memory-flag",
            &serde_json::json!(memory_flag).to_string(),
            "--data-dir",
        ];
        plain.map(OsString::from).into_iter().chain([self.store.root().into()]).collect()
    }
}

/// Makes a command whose environment lacks the server's secrets, which no worker needs.
pub(super) fn worker_command(
    program: impl AsRef<std::ffi::OsStr>,
    resources: WorkerResources,
) -> Command {
    let mut command = Command::new(program);
    for secret in [
        "CORPUSMILL_TOKEN",
        "CORPUSMILL_READ_TOKEN",
        "CORPUSMILL_DATABASE_URL",
        "PGPASSWORD",
        "HF_TOKEN",
    ] {
        command.env_remove(secret);
    }
    // Rayon would otherwise start a thread for every core, whatever `--threads` says.
    command.env("RAYON_NUM_THREADS", resources.threads.to_string());
    command
}
