//! Provides the async runtime for the commands that run a server, and the signals that stop them.

use std::time::Duration;

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

pub fn block_on<T>(command: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(command);
    // Uploads that were cut off get a moment to remove their files.
    runtime.shutdown_timeout(Duration::from_secs(2));
    outcome
}

/// Catches SIGINT and SIGTERM from now on. The future gives a shell's exit code for the first to
/// come.
pub fn stop_signal() -> Result<impl Future<Output = u8>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}
