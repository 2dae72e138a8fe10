//! Connects HTTP bodies to the blocking readers and writers of the domain modules.

use std::io::{self, BufWriter, Read, Write};

use axum::body::{Body, Bytes};
use futures_util::TryStreamExt;
use tokio::sync::mpsc;
use tokio_util::io::{StreamReader, SyncIoBridge};

use super::extract::broken_off;
use super::memory::Memory;
use crate::api::App;
use crate::error::Result;
use crate::store::Store;

const CHUNK_BYTES: usize = 256 << 10;
/// Covers the chunks between a download's source and its connection.
pub const BUFFERED_BYTES: u64 = 8 * CHUNK_BYTES as u64;

/// Returns the body as a reader, for use on a blocking thread.
pub fn reader(body: Body) -> impl Read + Send {
    let chunks = body.into_data_stream().map_err(|error| io::Error::from(broken_off(error)));
    SyncIoBridge::new(StreamReader::new(chunks))
}

/// Returns a body that `write` fills as the caller reads it. If `write` fails, the connection
/// breaks, so that a partial body is never taken for a whole one. `write` may take `bytes` of
/// memory.
pub async fn body(
    app: App,
    memory: &Memory,
    bytes: u64,
    write: impl FnOnce(&Store, &mut BufWriter<Chunks>) -> Result<()> + Send + 'static,
) -> Result<Body> {
    let slot = app.capacity.downloads.take()?;
    let reservation = match bytes <= BUFFERED_BYTES {
        true => memory.reserve_briefly(bytes + BUFFERED_BYTES, "The download").await?,
        false => memory.reserve(bytes + BUFFERED_BYTES, "The download").await?,
    };
    let (sender, mut receiver) = mpsc::channel(4);
    let outcome = crate::jobs::blocking({
        let chunks = Chunks(sender.clone());
        move || {
            let _held = (slot, reservation);
            let mut out = BufWriter::with_capacity(CHUNK_BYTES, chunks);
            write(&app.store, &mut out)?;
            Ok(out.flush()?)
        }
    });
    tokio::spawn(async move {
        if let Err(error) = outcome.await
            && sender.send(Err(error.clone())).await.is_ok()
        {
            tracing::error!(error = error.detail, "a download broke off");
        }
    });
    Ok(Body::from_stream(futures_util::stream::poll_fn(move |context| receiver.poll_recv(context))))
}

pub struct Chunks(mpsc::Sender<Result<Bytes>>);

impl Write for Chunks {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(CHUNK_BYTES)];
        self.0
            .blocking_send(Ok(Bytes::copy_from_slice(bytes)))
            .map_err(|_| io::ErrorKind::BrokenPipe)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
