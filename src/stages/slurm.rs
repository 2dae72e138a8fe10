//! Runs each stage as a Slurm job array, whose elements take tasks from the shared data directory.
//!
//! An array is named after its stage, so a server that takes a job over finds it by asking Slurm.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::executor::worker_command;
use super::{Event, Executor, Monitor, Work, WorkerResources};
use crate::error::{Code, Result, excerpt};
use crate::store::sha256;

/// Caps the arrays in a row that may end without finishing a task.
const MAX_ARRAYS_WITHOUT_PROGRESS: usize = 3;
/// The job fails once Slurm's controller has been out of reach for this long.
const MAX_CONTROLLER_OUTAGE: Duration = Duration::from_secs(600);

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
    /// The operator adds these arguments to `sbatch`.
    pub arguments: Vec<String>,
}

impl Executor for SlurmExecutor {
    fn run(&self, work: &Work, monitor: &Monitor) -> Result<()> {
        let name = format!("corpusmill-{}", &sha256(work.folder.as_bytes())[..16]);
        let outcome = self.supervise(&name, work, monitor);
        let mut cancel = Command::new("scancel");
        cancel.args(["--me", "--name", &name]);
        if outcome.is_ok() {
            // Running elements are about to end by themselves, so only pending ones are canceled.
            cancel.arg("--state=PENDING");
        } else if monitor.check().is_err() && !monitor.is_canceled() {
            return outcome;
        }
        if let Err(error) = output(&mut cancel) {
            monitor.log(error.detail);
        }
        outcome
    }
}

impl SlurmExecutor {
    fn supervise(&self, name: &str, work: &Work, monitor: &Monitor) -> Result<()> {
        let folder = format!("{}/slurm", work.folder);
        let mut without_progress = 0;
        work.store.create_folder(&folder)?;
        loop {
            let before = work.unfinished()?.len();
            if before == 0 {
                return Ok(());
            }
            monitor.check()?;
            let mut logs = Logs {
                work,
                folder: &folder,
                array: String::new(),
                read: BTreeMap::new(),
                last_output: String::new(),
            };
            if let Some(array) = running_array(name)? {
                monitor.log(format!("Reattached to Slurm array {array}."));
                logs.array = array;
                // The receipts already count its progress so far, so its earlier events are
                // dropped.
                logs.follow(&Monitor::default())?;
            } else {
                logs.array = self.submit(name, work, &folder, before)?;
                monitor.log(format!("Submitted Slurm array {} for {before} tasks.", logs.array));
            }
            logs.wait(name, monitor)?;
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

    fn submit(&self, name: &str, work: &Work, folder: &str, tasks: usize) -> Result<String> {
        let script = format!("{folder}/worker.sh");
        work.store.create_once(&script, WORKER_SCRIPT.as_bytes())?;
        // Slurm reads a `%` in an output's path as the start of a pattern.
        let logs = work.store.path(folder).to_string_lossy().replace('%', "%%");
        let mut sbatch = worker_command("sbatch", self.resources);
        sbatch
            .args(&self.arguments)
            // A requeued element would find its own tasks already claimed.
            .args(["--parsable", "--no-requeue", "--nodes=1", "--ntasks=1", "--job-name", name])
            .arg(format!("--array=0-{}", self.workers.min(tasks) - 1))
            .arg(format!("--output={logs}/%A.%a.log"))
            .arg("--chdir")
            .args([work.store.path(folder), work.store.path(&script), self.program.clone()])
            .args(work.arguments(self.resources));
        Ok(output(&mut sbatch)?.split([';', '\n']).next().unwrap_or_default().into())
    }
}

fn running_array(name: &str) -> Result<Option<String>> {
    let states = "--states=PENDING,CONFIGURING,RUNNING,SUSPENDED";
    let listed = output(Command::new("squeue").args([
        "--me",
        "--all",
        "--noheader",
        "--format=%F",
        states,
        "--name",
        name,
    ]))?;
    Ok(listed.split_whitespace().next().map(String::from))
}

fn output(command: &mut Command) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let failed =
        |why: &str| Code::Unavailable.error(format!("Slurm's `{program}` failed: {}", why.trim()));
    let output = command.process_group(0).output().map_err(|error| failed(&error.to_string()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        false => Err(failed(&String::from_utf8_lossy(&output.stderr))),
    }
}

/// Follows the files that the elements of one array write.
struct Logs<'a> {
    work: &'a Work<'a>,
    folder: &'a str,
    array: String,
    /// Holds how many bytes of each file have been read.
    read: BTreeMap<String, u64>,
    last_output: String,
}

impl Logs<'_> {
    /// Waits until every task has a receipt or the array has ended.
    fn wait(&mut self, name: &str, monitor: &Monitor) -> Result<()> {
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
                match running_array(name) {
                    Ok(array) => {
                        has_ended = array.is_none();
                        answered = asked;
                    }
                    Err(error) if answered.elapsed() > MAX_CONTROLLER_OUTAGE => return Err(error),
                    Err(error) => monitor.log(error.detail),
                }
            }
            self.follow(monitor)?;
            if has_ended || self.work.unfinished()?.is_empty() {
                return Ok(());
            }
            std::thread::sleep(pause);
        }
    }

    fn follow(&mut self, monitor: &Monitor) -> Result<()> {
        let prefix = format!("{}.", self.array);
        for file in
            self.work.store.list(self.folder)?.into_iter().filter(|file| file.starts_with(&prefix))
        {
            let worker = format!(
                "Slurm job {}",
                file.rsplit_once('.').map_or("", |(id, _)| id).replace('.', "_")
            );
            let mut log = File::open(self.work.store.path(self.folder).join(&file))?;
            let mut new = Vec::new();
            let read = self.read.entry(file).or_default();
            log.seek(SeekFrom::Start(*read))?;
            log.take(16 << 20).read_to_end(&mut new)?;
            for line in
                new.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"))
            {
                *read += line.len() as u64;
                if serde_json::from_slice::<Event>(line).is_err() {
                    self.last_output = String::from_utf8_lossy(line.trim_ascii()).into();
                }
                monitor.handle_line(&worker, line)?;
            }
        }
        Ok(())
    }
}
