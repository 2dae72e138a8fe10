//! What a server needs to run jobs. `scheduler` claims them, and `attempt` runs one.

use std::sync::Arc;
use std::time::Duration;

use tokio_util::task::TaskTracker;

use super::Jobs;
use crate::stages::Executor;

#[derive(Clone)]
pub struct Runner {
    pub jobs: Jobs,
    pub executor: Arc<dyn Executor>,
    /// Caps the jobs that run at once, not counting the spare slot for short ones.
    pub slots: usize,
    /// A job stays this server's for this long without a heartbeat.
    pub lease: Duration,
    /// Tracks the attempts and their cleanup, which shutdown waits for.
    pub tasks: TaskTracker,
}
