//! Lets another thread watch an operation and stop it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::Event;
use crate::error::{Code, Result, excerpt};

/// Caps the log lines held until the server collects them.
const MAX_QUEUED_LOG_LINES: usize = 200;

/// Says how far the current stage has come.
#[derive(Clone, Debug)]
pub struct StageProgress {
    pub stage: &'static str,
    pub unit: &'static str,
    pub done: u64,
    pub total: u64,
    /// Earlier attempts did this much, which does not count towards the rate.
    pub resumed: u64,
    pub started: Instant,
}

#[derive(Default)]
pub struct Monitor {
    progress: Mutex<Option<StageProgress>>,
    lines: Mutex<Vec<String>>,
    stopped: AtomicBool,
    canceled: AtomicBool,
    refused: AtomicBool,
}

impl Monitor {
    pub fn progress(&self) -> Option<StageProgress> {
        self.progress.lock().expect("never held in a panic").clone()
    }

    pub fn advance(&self, units: u64) {
        if let Some(progress) = &mut *self.progress.lock().expect("never held in a panic") {
            progress.done = progress.total.min(progress.done + units);
        }
    }

    pub(super) fn begin(&self, progress: StageProgress) {
        *self.progress.lock().expect("never held in a panic") = Some(progress);
    }

    /// Adds a line to the job's log.
    pub fn log(&self, line: impl AsRef<str>) {
        let mut lines = self.lines.lock().expect("never held in a panic");
        if lines.len() < MAX_QUEUED_LOG_LINES {
            lines.push(excerpt(line.as_ref(), 1000));
        }
    }

    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.lines.lock().expect("never held in a panic"))
    }

    /// Handles one line of `worker`'s output, and fails if the line reports a failure.
    pub(super) fn handle_line(&self, worker: &str, line: &[u8]) -> Result<()> {
        match serde_json::from_slice(line) {
            Ok(Event::Progress(units)) => self.advance(units),
            Ok(Event::Failed(error)) => return Err(error),
            Err(_) if line.trim_ascii().is_empty() => {}
            Err(_) => {
                let line = String::from_utf8_lossy(line.trim_ascii());
                tracing::warn!(worker, line = &*line, "worker output");
                self.log(format!("{worker}: {line}"));
            }
        }
        Ok(())
    }

    /// Stops this server's part in the work. Workers on other machines go on, so that the next
    /// server can take them over.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Stops the work for good, on other machines too.
    pub fn cancel(&self) {
        self.canceled.store(true, Relaxed);
        self.stop();
    }

    pub(super) fn is_canceled(&self) -> bool {
        self.canceled.load(Relaxed)
    }

    /// Records that the operation was refused by an estimate, before it had filled the disk.
    pub fn note_refusal(&self) {
        self.refused.store(true, Relaxed);
    }

    pub fn was_refused(&self) -> bool {
        self.refused.load(Relaxed)
    }

    /// Fails once the work has been stopped or canceled.
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) {
            Err(Code::WorkerLost.error("The work was stopped."))
        } else {
            Ok(())
        }
    }
}
