//! Where tasks run.

use std::collections::HashSet;
use std::ffi::OsString;
use std::process::Command;

use super::{Allowance, Monitor, receipt_path};
use crate::error::Result;
use crate::store::Store;

pub trait Executor: Send + Sync {
    /// Returns once every task has a receipt, one fails, or `monitor` says to stop.
    fn run(&self, work: &Work, monitor: &Monitor) -> Result<()>;
}

/// A stage whose plan is in its folder.
pub struct Work<'a> {
    pub store: &'a Store,
    pub folder: &'a str,
    pub tasks: usize,
}

impl Work<'_> {
    /// The tasks without a receipt. It lists the folder, since NFS remembers for a while that a name was not there.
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

    /// The arguments with which the binary works on it.
    pub(super) fn arguments(&self, Allowance { threads, memory }: Allowance) -> Vec<OsString> {
        let plain = [
            "worker",
            "--stage",
            self.folder,
            "--threads",
            &threads.to_string(),
            "--memory",
            &memory.to_string(),
            "--data-dir",
        ];
        plain.map(OsString::from).into_iter().chain([self.store.root().into()]).collect()
    }
}

/// A command whose environment is for workers, which need none of the server's own secrets.
pub(super) fn worker_command(
    program: impl AsRef<std::ffi::OsStr>,
    allowance: Allowance,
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
    // The size of the pool on which the embedding model multiplies.
    command.env("RAYON_NUM_THREADS", allowance.threads.to_string());
    command
}
