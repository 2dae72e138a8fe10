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
use super::{Allowance, Event, Executor, Monitor, Work};
use crate::error::{Code, Result, excerpt};
use crate::store::sha256;

/// How many arrays in a row may end without finishing a task.
const MAX_BARREN_ARRAYS: usize = 3;
/// How long the controller may be out of reach.
const PATIENCE: Duration = Duration::from_secs(600);

pub struct SlurmExecutor {
    /// The binary, as the nodes see it.
    pub program: PathBuf,
    /// The most elements of an array.
    pub workers: usize,
    /// For one element.
    pub allowance: Allowance,
    /// The operator's arguments to `sbatch`.
    pub arguments: Vec<String>,
}

impl Executor for SlurmExecutor {
    fn run(&self, work: &Work, monitor: &Monitor) -> Result<()> {
        let name = format!("corpusmill-{}", &sha256(work.folder.as_bytes())[..16]);
        let outcome = self.supervise(&name, work, monitor);
        let mut cancel = Command::new("scancel");
        cancel.args(["--me", "--name", &name]);
        if outcome.is_ok() {
            // Those that are running are about to end by themselves.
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
        let (folder, mut barren) = (format!("{}/slurm", work.folder), 0);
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
                last_words: String::new(),
            };
            if let Some(array) = running_array(name)? {
                monitor.log(format!("Reattached to Slurm array {array}."));
                logs.array = array;
                // What it has done so far is known from the receipts.
                logs.follow(&Monitor::default())?;
            } else {
                logs.array = self.submit(name, work, &folder, before)?;
                monitor.log(format!("Submitted Slurm array {} for {before} tasks.", logs.array));
            }
            logs.wait(name, monitor)?;
            barren = if work.unfinished()?.len() < before { 0 } else { barren + 1 };
            if barren == MAX_BARREN_ARRAYS {
                return Err(Code::WorkerLost.error(format!(
                    "{barren} Slurm arrays in a row ended without finishing a task. Check `--slurm-time` and `--slurm-memory`, and that \
                     the nodes see the binary and the data directory. The last output was: {:?}",
                    excerpt(&logs.last_words, 500)
                )));
            }
        }
    }

    fn submit(&self, name: &str, work: &Work, folder: &str, tasks: usize) -> Result<String> {
        // With this script, no shell ever parses a path.
        let script = format!("{folder}/worker.sh");
        work.store.create_once(&script, b"#!/bin/sh\nexec \"$@\" --team \"$SLURM_ARRAY_JOB_ID\" >>\"$SLURM_ARRAY_JOB_ID.$SLURM_ARRAY_TASK_ID.events\"\n")?;
        // Slurm reads a `%` in an output's path as the start of a pattern.
        let logs = work.store.path(folder).to_string_lossy().replace('%', "%%");
        let mut sbatch = worker_command("sbatch", self.allowance);
        sbatch
            .args(&self.arguments)
            // An element that came back would find its own tasks claimed.
            .args(["--parsable", "--no-requeue", "--nodes=1", "--ntasks=1", "--job-name", name])
            .arg(format!("--array=0-{}", self.workers.min(tasks) - 1))
            .arg(format!("--output={logs}/%A.%a.log"))
            .arg("--chdir")
            .args([work.store.path(folder), work.store.path(&script), self.program.clone()])
            .args(work.arguments(self.allowance));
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

/// What the elements of one array write.
struct Logs<'a> {
    work: &'a Work<'a>,
    folder: &'a str,
    array: String,
    /// How much of each file has been taken in.
    read: BTreeMap<String, u64>,
    last_words: String,
}

impl Logs<'_> {
    /// Until every task has a receipt, or the array has ended.
    fn wait(&mut self, name: &str, monitor: &Monitor) -> Result<()> {
        let (started, mut asked, mut answered) = (Instant::now(), Instant::now(), Instant::now());
        loop {
            monitor.check()?;
            // The longer a stage runs, the less often the file system and the controller are bothered.
            let pause =
                (started.elapsed() / 100).clamp(Duration::from_millis(100), Duration::from_secs(2));
            let mut has_ended = false;
            if asked.elapsed() > 15 * pause {
                asked = Instant::now();
                match running_array(name) {
                    Ok(array) => (has_ended, answered) = (array.is_none(), asked),
                    Err(error) if answered.elapsed() > PATIENCE => return Err(error),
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
            let (mut log, mut new) =
                (File::open(self.work.store.path(self.folder).join(&file))?, Vec::new());
            let read = self.read.entry(file).or_default();
            log.seek(SeekFrom::Start(*read))?;
            log.take(16 << 20).read_to_end(&mut new)?;
            for line in
                new.split_inclusive(|byte| *byte == b'\n').filter(|line| line.ends_with(b"\n"))
            {
                *read += line.len() as u64;
                if serde_json::from_slice::<Event>(line).is_err() {
                    self.last_words = String::from_utf8_lossy(line.trim_ascii()).into();
                }
                monitor.hear(&worker, line)?;
            }
        }
        Ok(())
    }
}
