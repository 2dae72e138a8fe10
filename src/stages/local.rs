//! Runs each stage in a child process, so that canceling it, or killing it for lack of memory,
//! never affects the API.

use std::io::{BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::PathBuf;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use super::executor::worker_command;
use super::{Executor, Monitor, Work, WorkerResources};
use crate::error::{Code, Result};

pub struct LocalExecutor {
    program: PathBuf,
    resources: WorkerResources,
}

impl LocalExecutor {
    /// Makes an executor that runs `corpusmill worker` from this process's own binary.
    pub fn new(resources: WorkerResources) -> Result<Self> {
        // This link points to the running build even after an upgrade has replaced the file.
        let program = if cfg!(target_os = "linux") {
            "/proc/self/exe".into()
        } else {
            std::env::current_exe()?
        };
        Ok(Self { program, resources })
    }
}

impl Executor for LocalExecutor {
    fn run(&self, work: &Work, monitor: &Monitor) -> Result<()> {
        let (output, writer) = std::io::pipe()?;
        let mut child = worker_command(&self.program, self.resources)
            .arg0("corpusmill")
            .args(work.arguments(self.resources))
            // The worker exits when this pipe closes, which is how it dies with its parent.
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            // In a process group of its own, the worker leaves Ctrl-C to the server.
            .process_group(0)
            .spawn()?;
        tracing::debug!(pid = child.id(), folder = work.folder, "worker started");
        let stdin = child.stdin.take();
        let (send, lines) = crossbeam_channel::unbounded();
        thread::spawn(move || {
            BufReader::new(output)
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| send.send(line))
        });

        let mut failure = None;
        while failure.is_none() {
            match lines.recv_timeout(Duration::from_millis(50)) {
                Ok(line) => failure = monitor.handle_line("worker", &line).err(),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
            failure = failure.or(monitor.check().err());
        }
        if failure.is_some() {
            child.kill()?;
        }
        let status = child.wait()?;
        drop(stdin);
        match failure {
            Some(error) => Err(error),
            None if status.success() => Ok(()),
            None if status.signal() == Some(9) => Err(Code::WorkerLost.error(
                "The worker was killed, most likely for lack of memory. Give the server more \
                 memory, a lower `--memory-limit` or fewer `--threads`, then retry the job.",
            )),
            None => Err(Code::WorkerLost.error(format!(
                "The worker ended with {status}. The job's `/log` has its output."
            ))),
        }
    }
}
