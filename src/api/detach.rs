//! Keeps work going after its caller has hung up.

use futures_util::FutureExt;
use tokio::sync::oneshot;
use tracing::Instrument;

use crate::error::{Error, Result};

/// Runs `work` to its end even if the caller hangs up, so that no change is left half made.
pub async fn detached<T: Send + 'static>(
    work: impl Future<Output = Result<T>> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    // Boxing the work has tokio's task machinery compiled once, and not once for each caller.
    let work = async move { drop(sender.send(work.await)) }.boxed();
    tokio::spawn(work.in_current_span()).await.map_err(Error::internal)?;
    receiver.await.map_err(Error::internal)?
}
