//! Runs each stage as a Slurm job array, whose elements take tasks from the shared data directory.
//!
//! An array is named after its stage, so a server that takes a job over finds it by asking Slurm.
//! While it may exist it also has a file in `arrays/`, so that any server can cancel it.

mod commands;
mod logs;
mod site;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

pub use commands::Clusters;

use self::commands::{Failure, output};
use self::logs::Logs;
use self::site::Site;
use super::executor::worker_command;
use super::{Executor, Monitor, Work, WorkerResources};
use crate::error::{Code, Result, excerpt};
use crate::store::{Store, sha256};

const ARRAYS_FOLDER: &str = "arrays";
/// Caps the arrays in a row that may end without finishing a task.
const MAX_ARRAYS_WITHOUT_PROGRESS: usize = 3;
/// An attempt fails once Slurm's controller has been out of reach for this long.
const MAX_CONTROLLER_OUTAGE: Duration = Duration::from_secs(600);

const MAX_PAUSE: Duration = Duration::from_secs(15);
/// Starts a worker with its array's id, and sends its events to a file of its own. The command
/// comes as the script's arguments, so no shell ever parses a path.
const WORKER_SCRIPT: &str = r#"#!/bin/sh
exec "$@" --team "$SLURM_ARRAY_JOB_ID" >>"$SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID.events"
"#;

pub struct SlurmExecutor {
    /// The nodes find the binary at this path.
    pub program: PathBuf,
    /// Caps the elements of an array.
    pub workers: usize,
    /// Each element gets these resources.
    pub resources: WorkerResources,
    /// Each element asks Slurm for this much. It is `None` if `arguments` have `--mem-per-cpu`.
    pub memory_mib: Option<u64>,
    /// Each element of a stage that uses a GPU asks for this many.
    pub gpus: Option<NonZeroUsize>,
    pub clusters: Clusters,
    /// The operator adds these arguments to `sbatch`.
    pub arguments: Vec<String>,
    pub site: OnceLock<Site>,
}

fn array_name(stage_folder: &str) -> String {
    format!("corpusmill-{}", &sha256(stage_folder.as_bytes())[..16])
}

fn array_file(stage_folder: &str) -> String {
    format!("{ARRAYS_FOLDER}/{}", array_name(stage_folder))
}

impl Executor for SlurmExecutor {
    fn run(&self, work: &Work, monitor: &Monitor) -> Result<()> {
        let outcome = self.supervise(work, monitor);
        if outcome.is_err() && monitor.check().is_err() && !monitor.is_canceled() {
            return outcome;
        }
        // After success, the running elements are about to end by themselves.
        if let Err(error) = self.end_array(work.store, work.folder, outcome.is_ok()) {
            monitor.log(error.detail);
        }
        outcome
    }

    fn remote_stages(&self, store: &Store) -> Result<Vec<String>> {
        let names = store.list(ARRAYS_FOLDER).unwrap_or_default();
        let arrays = names.iter().filter(|name| name.starts_with("corpusmill-"));
        // A file may go at any moment.
        let read = |name| std::fs::read_to_string(store.path(ARRAYS_FOLDER).join(name)).ok();
        Ok(arrays.filter_map(read).collect())
    }

    fn cancel(&self, store: &Store, stage_folder: &str) -> Result<()> {
        self.end_array(store, stage_folder, false)
    }
}

impl SlurmExecutor {
    /// Fails if the cluster would refuse every array. Returns a warning if it takes smaller ones
    /// than the operator wants, has no node for them, or cannot be asked now.
    pub fn check(&self) -> Result<Option<String>> {
        match self.site() {
            Err(failure) if failure.is_temporary => Ok(Some(failure.message)),
            Err(failure) => Err(failure.into()),
            Ok(Site { has_nodes: false, .. }) => Ok(Some(
                "No node of the cluster can run a worker now. They are down, or have less than \
                 `--slurm-cpus` or `--slurm-memory`."
                    .into(),
            )),
            Ok(Site { max_array_elements: max, .. }) if max < self.workers => Ok(Some(format!(
                "The cluster's arrays have at most {max} elements, so a stage has no more workers."
            ))),
            Ok(_) => Ok(None),
        }
    }

    fn end_array(&self, store: &Store, stage_folder: &str, only_pending: bool) -> Result<()> {
        self.clusters.cancel(&array_name(stage_folder), only_pending)?;
        // Another server may have removed it.
        let _ = std::fs::remove_file(store.path(&array_file(stage_folder)));
        Ok(())
    }

    fn supervise(&self, work: &Work, monitor: &Monitor) -> Result<()> {
        let name = array_name(work.folder);
        let folder = format!("{}/slurm", work.folder);
        work.store.create_folder(&folder)?;
        work.store.create_folder(ARRAYS_FOLDER)?;
        // A job runs one stage at a time, so another stage's array is one of an earlier build.
        let job = |folder: &str| folder.split('/').nth(1).map(String::from);
        for other in self.remote_stages(work.store)? {
            if other != work.folder && job(&other) == job(work.folder) {
                self.cancel(work.store, &other).unwrap_or_else(|error| monitor.log(error.detail));
            }
        }

        let mut without_progress = 0;
        loop {
            let before = work.unfinished()?.len();
            if before == 0 {
                return Ok(());
            }
            work.store.create_once(&array_file(work.folder), work.folder.as_bytes())?;
            work.store.create_once(&format!("{folder}/worker.sh"), WORKER_SCRIPT.as_bytes())?;
            // A submission that timed out may have been taken, so each try looks for it first.
            let find_or_submit = || match self.clusters.find(&name)?.pop() {
                Some(array) => Ok((array.id, true)),
                None => Ok((self.submit(&name, work, &folder, before)?, false)),
            };
            let (array, was_running) = retry_temporary(monitor, find_or_submit)?;
            let mut logs = Logs::new(work, &folder, array);
            if was_running {
                monitor.log(format!("Reattached to Slurm array {}.", logs.array));
                // The receipts already count its progress so far, so its earlier events are
                // dropped.
                logs.follow(&Monitor::default())?;
            } else {
                monitor.log(format!("Submitted Slurm array {} for {before} tasks.", logs.array));
            }
            self.wait(&name, work, &mut logs, monitor)?;
            without_progress =
                if work.unfinished()?.len() < before { 0 } else { without_progress + 1 };
            if without_progress == MAX_ARRAYS_WITHOUT_PROGRESS {
                return Err(Code::WorkerLost.error(format!(
                    "{without_progress} Slurm arrays in a row ended without finishing a task. \
                     Check `--slurm-time` and `--slurm-memory`, and that the nodes see the binary \
                     and the data directory. The last output was: {:?}",
                    excerpt(&logs.last_output, 500)
                )));
            }
        }
    }

    /// Begins the command that submits an array of `elements`.
    fn sbatch(&self, site: &Site, elements: usize) -> Command {
        let mut sbatch = worker_command("sbatch", self.resources);
        sbatch
            .args(&site.memory_argument)
            .args(self.clusters.argument())
            .args(&self.arguments)
            // A requeued element would find its own tasks already claimed.
            .args(["--parsable", "--no-requeue", "--nodes=1", "--ntasks=1"])
            .arg(format!("--array=0-{}", elements - 1));
        sbatch
    }

    fn gpu_argument(&self) -> Option<String> {
        self.gpus.map(|count| format!("--gres=gpu:{count}"))
    }

    fn submit(
        &self,
        name: &str,
        work: &Work,
        folder: &str,
        tasks: usize,
    ) -> Result<String, Failure> {
        let site = self.site()?;
        let folder = work.store.path(folder);
        // Slurm reads a `%` in an output's path as the start of a pattern.
        let logs = folder.to_string_lossy().replace('%', "%%");
        let mut sbatch = self.sbatch(&site, site.max_array_elements.min(tasks));
        sbatch
            .args(self.gpu_argument().filter(|_| work.uses_gpu))
            .args(["--job-name", name, &format!("--output={logs}/%A.%a.log"), "--chdir"])
            .args([&folder, &folder.join("worker.sh"), &self.program])
            .args(work.arguments(self.resources));
        // A site's own plugin may print lines before the one with the id.
        let printed = output(&mut sbatch)?;
        Ok(printed
            .trim()
            .lines()
            .last()
            .and_then(|line| line.split(';').next())
            .unwrap_or_default()
            .into())
    }

    /// Waits until every task has a receipt or the array has ended.
    fn wait(&self, name: &str, work: &Work, logs: &mut Logs, monitor: &Monitor) -> Result<()> {
        let started = Instant::now();
        let mut asked = Instant::now();
        let mut answered = Instant::now();
        loop {
            monitor.check()?;
            // Polling slows down as a stage goes on, to spare the file system and the controller.
            let pause =
                (started.elapsed() / 100).clamp(Duration::from_millis(100), Duration::from_secs(2));
            let mut has_ended = false;
            if asked.elapsed() > 15 * pause {
                asked = Instant::now();
                match self.clusters.find(name) {
                    Ok(arrays) => {
                        has_ended = arrays.is_empty();
                        answered = asked;
                    }
                    Err(failure) if answered.elapsed() > MAX_CONTROLLER_OUTAGE => {
                        return Err(failure.into());
                    }
                    Err(failure) => monitor.log(failure.message),
                }
            }
            logs.follow(monitor)?;
            if has_ended || work.unfinished()?.is_empty() {
                return Ok(());
            }
            std::thread::sleep(pause);
        }
    }
}

/// Repeats `request` while the controller is away, so that an outage costs the job no attempt.
fn retry_temporary<T>(monitor: &Monitor, request: impl Fn() -> Result<T, Failure>) -> Result<T> {
    let started = Instant::now();
    loop {
        monitor.check()?;
        match request() {
            Err(failure) if failure.is_temporary && started.elapsed() < MAX_CONTROLLER_OUTAGE => {
                monitor.log(format!("Waiting to try again. {}", failure.message));
            }
            outcome => return Ok(outcome?),
        }
        let next_try =
            Instant::now() + (started.elapsed() / 4).clamp(Duration::from_secs(1), MAX_PAUSE);
        while Instant::now() < next_try {
            monitor.check()?;
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}
