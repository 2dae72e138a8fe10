//! Where tasks run.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use super::{Allowance, Event, Monitor};
use crate::error::{Code, Error, Result};
use crate::store::Store;

pub trait Executor: Send + Sync {
    /// Returns once every task of the stage in `folder` has a receipt, one fails, or `monitor` says to stop.
    fn run(&self, store: &Store, folder: &str, monitor: &Monitor) -> Result<()>;
}

/// Runs each stage in a child process, so that a cancel or a kill for memory never touches the API.
pub struct LocalExecutor {
    program: PathBuf,
    allowance: Allowance,
}

impl LocalExecutor {
    /// Workers are `corpusmill worker`, run from the binary that this process was started from.
    pub fn new(allowance: Allowance) -> Result<Self> {
        // This link stays the running build even after an upgrade has replaced the file.
        let program = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        Ok(Self { program, allowance })
    }
}

impl Executor for LocalExecutor {
    fn run(&self, store: &Store, folder: &str, monitor: &Monitor) -> Result<()> {
        let mut child = Command::new(&self.program)
            .arg0("corpusmill")
            .args([
                "worker",
                "--stage",
                folder,
                "--threads",
                &self.allowance.threads.to_string(),
                "--memory",
                &self.allowance.memory.to_string(),
                "--data-dir",
            ])
            .arg(store.root())
            // The size of the pool on which the embedding model multiplies.
            .env("RAYON_NUM_THREADS", self.allowance.threads.to_string())
            // The worker exits when this pipe closes, which is how it dies with its parent.
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            // Ctrl-C is then the server's alone to handle.
            .process_group(0)
            .spawn()?;
        tracing::debug!(pid = child.id(), folder, "worker started");
        let (lifeline, output) = (child.stdin.take(), child.stdout.take().expect("it is piped"));
        let (send, events) = crossbeam_channel::unbounded();
        thread::spawn(move || {
            BufReader::new(output)
                .lines()
                .map_while(Result::ok)
                .try_for_each(|line| send.send(line))
        });

        let mut failure = None;
        while failure.is_none() {
            match events
                .recv_timeout(Duration::from_millis(50))
                .map(|line| serde_json::from_str(&line))
            {
                Ok(Ok(Event::Progress(units))) => monitor.advance(units),
                Ok(Ok(Event::Failed(error))) => failure = Some(error),
                Ok(Err(error)) => {
                    failure = Some(Error::internal(format!("The worker sent nonsense: {error}")))
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            failure = failure.or(monitor.check().err());
        }
        if failure.is_some() {
            child.kill()?;
        }
        let status = child.wait()?;
        drop(lifeline);
        match failure {
            Some(error) => Err(error),
            None if status.success() => Ok(()),
            None if status.signal() == Some(9) => Err(Code::WorkerLost.error(
                "The worker was killed, most likely for lack of memory. Give the server more memory, \
                 a lower `--memory-limit` or fewer `--threads`, then retry the job.",
            )),
            None => Err(Code::WorkerLost.error(format!("The worker ended with {status}. The server's log has its output."))),
        }
    }
}
