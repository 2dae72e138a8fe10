//! Keeps work going after its caller has hung up.

use tracing::Instrument;

use crate::error::{Error, Result};

/// Runs `work` to its end even if the caller hangs up, so that no change is left half made.
pub async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    tokio::spawn(work.in_current_span()).await.map_err(Error::internal)?
}
