//! Lets another thread watch an operation and stop it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use super::Event;
use crate::error::{Code, Result, excerpt};

/// Of the lines that wait to be taken.
const MAX_QUEUED_LOG_LINES: usize = 200;

/// How far the current stage is.
#[derive(Clone, Debug)]
pub struct StageProgress {
    pub stage: &'static str,
    pub unit: &'static str,
    pub done: u64,
    pub total: u64,
    /// What earlier attempts had done, which does not count towards the rate.
    pub resumed: u64,
    pub started: Instant,
}

#[derive(Default)]
pub struct Monitor {
    progress: Mutex<Option<StageProgress>>,
    lines: Mutex<Vec<String>>,
    stopped: AtomicBool,
    canceled: AtomicBool,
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

    /// Takes in a line of `worker`'s output, and fails if that says the worker did.
    pub(super) fn hear(&self, worker: &str, line: &[u8]) -> Result<()> {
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

    /// This server gives the work up. What runs elsewhere goes on, for the next to take over.
    pub fn stop(&self) {
        self.stopped.store(true, Relaxed);
    }

    /// Nobody wants the work any more.
    pub fn cancel(&self) {
        self.canceled.store(true, Relaxed);
        self.stop();
    }

    pub(super) fn is_canceled(&self) -> bool {
        self.canceled.load(Relaxed)
    }

    /// Fails once the work is no longer wanted.
    pub fn check(&self) -> Result<()> {
        if self.stopped.load(Relaxed) {
            Err(Code::WorkerLost.error("The work was stopped."))
        } else {
            Ok(())
        }
    }
}
