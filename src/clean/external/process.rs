//! One running copy of a step's program.
//!
//! Each of its pipes has a thread, so that no behaviour of the program can block a task for longer
//! than its timeout.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender, bounded};
use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::StepCommand;
use crate::corpus::MAX_DOCUMENT_BYTES;

/// Caps the standard error that is kept, so that it fits in an error's `detail` with the cause.
const KEPT_ERROR_BYTES: usize = 1200;
/// Escapes can make a text six times as long.
const MAX_LINE_BYTES: u64 = 8 * MAX_DOCUMENT_BYTES as u64;
/// A program has this long to end once its input has ended, and to say why it failed.
const TIME_TO_END: Duration = Duration::from_secs(3);

pub struct Process {
    child: Child,
    requests: Option<Sender<Vec<u8>>>,
    answers: Receiver<Vec<u8>>,
    errors: Arc<Mutex<VecDeque<u8>>>,
    /// It closes when the standard error does.
    errors_open: Receiver<()>,
}

/// Why a program gave no answer, in words that follow its name.
pub type Cause = String;

impl Process {
    pub fn start(step: &StepCommand) -> Result<Self, Cause> {
        let mut command = step.command();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        // In a group of its own, it can be killed together with whatever it has started.
        command.process_group(0);
        #[cfg(target_os = "linux")]
        // SAFETY: The closure makes one system call, and neither allocates nor locks.
        unsafe {
            command.pre_exec(|| {
                Ok(rustix::process::set_parent_process_death_signal(Some(Signal::KILL))?)
            });
        }
        let (requests, to_write) = bounded::<Vec<u8>>(1);
        let (started, has_started) = bounded(1);
        // The kernel kills the program when the thread that started it ends, as it does when a
        // worker is killed. So that thread stays until the program has exited.
        let (answer, answers) = bounded(1);
        thread::spawn(move || {
            let mut spawned = command.spawn();
            let pipes =
                spawned.as_mut().ok().and_then(|child| child.stdin.take().zip(child.stdout.take()));
            let pid = spawned.as_ref().ok().map(Pid::from_child);
            let _ = started.send(spawned);
            let (Some((mut input, output)), Some(pid)) = (pipes, pid) else { return };
            thread::spawn(move || {
                to_write.iter().try_for_each(|request| input.write_all(&request))
            });
            read_lines(output, answer);
            let _ = waitid(WaitId::Pid(pid), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT);
        });
        let spawned = has_started.recv().expect("the thread answers");
        let mut child = spawned.map_err(|error| {
            format!(
                "cannot be started ({error}). Its command must begin with a program on the `PATH`, \
                 as in `python3 step.py`, or with the path of an executable file"
            )
        })?;

        let errors = Arc::<Mutex<VecDeque<u8>>>::default();
        let (is_open, errors_open) = bounded(0);
        let mut pipe = child.stderr.take().expect("it is piped");
        let tail = errors.clone();
        thread::spawn(move || {
            let _is_open = is_open;
            let mut buffer = [0; KEPT_ERROR_BYTES];
            while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                let mut tail = tail.lock().expect("never held in a panic");
                let excess = (tail.len() + count).saturating_sub(KEPT_ERROR_BYTES);
                tail.drain(..excess);
                tail.extend(&buffer[..count]);
            }
        });
        Ok(Self { child, requests: Some(requests), answers, errors, errors_open })
    }

    /// Sends a line, and waits for one.
    pub fn ask(&mut self, request: Vec<u8>, timeout: Duration) -> Result<Vec<u8>, Cause> {
        // If the program has ended, the wait for its answer says so.
        let _ = self.requests.as_ref().map(|requests| requests.send_timeout(request, timeout));
        self.answers.recv_timeout(timeout).map_err(|error| match error {
            RecvTimeoutError::Timeout => format!(
                "gave no answer in {} s. It must end each answer with a newline and flush it. If \
                 it is only slow, raise `timeout_seconds`",
                timeout.as_secs()
            ),
            RecvTimeoutError::Disconnected => {
                self.wait_for_end();
                self.kill();
                let status =
                    self.child.wait().map_or_else(|error| error.to_string(), |it| it.to_string());
                format!("ended before it had answered ({status})")
            }
        })
    }

    /// Ends the program, and returns the end of its standard error.
    pub fn stop(mut self) -> String {
        self.wait_for_end();
        let mut errors = self.errors.lock().expect("never held in a panic");
        String::from_utf8_lossy(errors.make_contiguous()).into()
    }

    /// Closes the program's input, and gives it time to end. Only the first call waits.
    fn wait_for_end(&mut self) {
        if self.requests.take().is_some() {
            let _ = self.errors_open.recv_deadline(Instant::now() + TIME_TO_END);
        }
    }

    fn kill(&mut self) {
        // The group's number is the child's, and can be reused once that has been waited for.
        let pid = Pid::from_child(&self.child);
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        if waitid(WaitId::Pid(pid), options).is_ok() {
            let _ = kill_process_group(pid, Signal::KILL);
        }
    }
}

fn read_lines(output: impl Read, lines: Sender<Vec<u8>>) {
    let mut output = BufReader::with_capacity(1 << 16, output);
    loop {
        let mut line = Vec::new();
        let read = output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line);
        if !matches!(read, Ok(1..)) || lines.send(line).is_err() {
            return;
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.wait_for_end();
        self.kill();
        let _ = self.child.wait();
    }
}
