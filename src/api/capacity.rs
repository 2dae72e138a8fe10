//! Bounds how much the server has in hand at once. Past a bound, a request is refused at once, or waits its turn.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::App;
use super::access::is_open;
use super::encoding::MAX_BODY_BYTES;
use super::extract::{MIB, broken_off};
use crate::error::{Code, Result};
use crate::models::MAX_FILE_BYTES;

/// Each takes a thread, as an upload does.
const STREAMED_DOWNLOADS: usize = 128;
/// Of the bodies that are held whole, in MiB.
const HELD_BODIES: usize = 512;
/// The number of connections bounds the bodies up to this size.
const SMALL_BODY: usize = 64 << 10;

#[derive(Clone)]
pub struct Slots {
    free: Arc<Semaphore>,
    refusal: Arc<str>,
}

impl Slots {
    fn new(count: usize, refusal: String) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), refusal: refusal.into() }
    }

    pub fn take(&self) -> Result<OwnedSemaphorePermit> {
        self.free
            .clone()
            .try_acquire_owned()
            .map_err(|_| Code::Busy.error(format!("{}. Try again shortly.", self.refusal)))
    }
}

#[derive(Clone)]
pub struct Turns(Arc<Semaphore>);

impl Turns {
    pub fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count)))
    }

    pub async fn wait(&self) -> OwnedSemaphorePermit {
        self.0.clone().acquire_owned().await.expect("it is never closed")
    }
}

#[derive(Clone)]
pub struct Capacity {
    pub uploads: Slots,
    pub downloads: Slots,
    bodies: Slots,
    /// A request waits for these two, since it holds nothing meanwhile.
    pub previews: Turns,
    pub hub_fetches: Turns,
}

impl Capacity {
    pub fn new(uploads: usize) -> Self {
        Self {
            uploads: Slots::new(
                uploads,
                format!("{uploads} uploads are under way, which is the server's `--max-uploads`"),
            ),
            previews: Turns::new(1),
            hub_fetches: Turns::new(4),
            downloads: Slots::new(
                STREAMED_DOWNLOADS,
                format!("{STREAMED_DOWNLOADS} archives and exports are being sent"),
            ),
            bodies: Slots::new(
                HELD_BODIES,
                format!("The server holds {HELD_BODIES} MiB of other requests' bodies"),
            ),
        }
    }
}

/// Refuses new work while the server stops, and any on a server that only runs jobs.
pub async fn check_available(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let path = request.uri().path();
    if app.jobs.shutdown.is_cancelled() && path != "/healthz" {
        return Err(Code::Unavailable.error("The server is stopping."));
    }
    if app.probes_only && !matches!(path, "/healthz" | "/readyz" | "/metrics") {
        return Err(Code::NotFound.error(
            "This server has the `--role` `worker`. Send requests to one that serves the API.",
        ));
    }
    Ok(next.run(request).await)
}

/// Makes room for a body that will be held whole.
pub async fn hold_body(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    // Uploads stream. Open routes read no body, and a caller without a token must take no room.
    if request.uri().path().starts_with("/v1/corpora/") || is_open(request.uri().path()) {
        return Ok(next.run(request).await);
    }
    let (parts, mut body) = request.into_parts();
    let (largest, mut room) =
        (if parts.method == "PUT" { MAX_FILE_BYTES } else { MAX_BODY_BYTES }, Vec::new());
    let mut make_room = |bytes: usize| -> Result<()> {
        while SMALL_BODY + room.len() * MIB < bytes {
            room.push(app.capacity.bodies.take()?);
        }
        Ok(())
    };
    match body.size_hint().exact() {
        // Its route refuses it unread.
        Some(bytes) if bytes > largest as u64 => {}
        Some(bytes) => make_room(bytes as usize)?,
        None => {
            let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
            while bytes.len() <= largest
                && let Some(chunk) = chunks.next().await
            {
                bytes.extend(chunk.map_err(broken_off)?);
                make_room(bytes.len())?;
            }
            body = bytes.into();
        }
    }
    Ok(next.run(Request::from_parts(parts, body)).await)
}
