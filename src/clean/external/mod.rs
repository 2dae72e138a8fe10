//! Runs a step that is the operator's own program. `docs/external-steps.md` has the protocol.

mod command;
mod process;
mod protocol;

use std::sync::Mutex;
use std::time::Duration;

pub use command::{StepCommand, StepCommands};
use process::Process;
use serde_json::{Map, Value};

use super::{Page, Verdict};
use crate::error::{Code, Result};

/// A batch ends with the document that takes it to either of these.
const BATCH_DOCUMENTS: usize = 256;
const BATCH_BYTES: usize = 512 << 10;

/// The running copies of one step's program. There is one for each task that runs at a time.
pub struct Processes {
    command: StepCommand,
    idle: Mutex<Vec<Process>>,
}

impl Processes {
    pub fn new(command: StepCommand) -> Self {
        Self { command, idle: Mutex::default() }
    }

    /// The program has `timeout` for each batch.
    pub fn judge(
        &self,
        pages: &[Page],
        settings: &Map<String, Value>,
        timeout: Duration,
    ) -> Result<Vec<Verdict>> {
        let failure = |cause: String, errors: &str| {
            let errors = match errors.trim() {
                "" => "Its standard error is empty.".into(),
                errors => format!("Its standard error ends:\n{errors}"),
            };
            Code::StepFailed.error(format!("The step `{}` {cause}. {errors}", self.command.name))
        };
        let idle = || self.idle.lock().expect("never held in a panic");
        let mut process = idle().pop();
        let mut verdicts = Vec::with_capacity(pages.len());
        while verdicts.len() < pages.len() {
            let batch = first_batch(&pages[verdicts.len()..]);
            let mut running = match process.take() {
                Some(running) => running,
                None => Process::start(&self.command).map_err(|cause| failure(cause, ""))?,
            };
            let answer = running.ask(protocol::request(batch, settings), timeout);
            match answer.and_then(|line| protocol::verdicts(&line, batch)) {
                Ok(more) => verdicts.extend(more),
                Err(cause) => return Err(failure(cause, &running.stop())),
            }
            process = Some(running);
        }
        idle().extend(process);
        Ok(verdicts)
    }
}

fn first_batch<'a, 'page>(pages: &'a [Page<'page>]) -> &'a [Page<'page>] {
    let mut bytes = 0;
    let has_room = |page: &&Page| {
        let before = bytes;
        bytes += page.text.len() + page.row.document.meta.len();
        before < BATCH_BYTES
    };
    &pages[..pages.iter().take(BATCH_DOCUMENTS).take_while(has_room).count()]
}
