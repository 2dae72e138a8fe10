//! Bounds how much the server has in hand at once. Past a bound, a request is refused at once.

use std::sync::Arc;

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::App;
use super::extract::MIB;
use crate::error::{Code, Result};
use crate::jobs::hub::LARGEST_FILE;

/// Each takes a thread, as an upload does.
const STREAMED_DOWNLOADS: usize = 128;
/// Of the bodies that are held whole, in MiB.
const HELD_BODIES: usize = 512;
/// The number of connections bounds the bodies up to this size.
const SMALL_BODY: u64 = 64 << 10;

#[derive(Clone)]
pub struct Slots {
    free: Arc<Semaphore>,
    refusal: Arc<str>,
}

impl Slots {
    fn new(count: usize, refusal: String) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), refusal: refusal.into() }
    }

    pub fn take(&self, count: u32) -> Result<OwnedSemaphorePermit> {
        self.free
            .clone()
            .try_acquire_many_owned(count)
            .map_err(|_| Code::Busy.error(format!("{}. Try again shortly.", self.refusal)))
    }
}

#[derive(Clone)]
pub struct Capacity {
    pub uploads: Slots,
    pub downloads: Slots,
    bodies: Slots,
}

impl Capacity {
    pub fn new(uploads: usize) -> Self {
        Self {
            uploads: Slots::new(
                uploads,
                format!("{uploads} uploads are under way, which is the server's `--max-uploads`"),
            ),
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

/// Refuses new work while the server stops, and makes room for a body that will be held whole.
pub async fn admit(State(app): State<App>, request: Request, next: Next) -> Result<Response> {
    let path = request.uri().path();
    if app.jobs.shutdown.is_cancelled() && path != "/healthz" {
        return Err(Code::Unavailable.error("The server is stopping."));
    }
    // A route refuses a body that is over its own limit without reading it.
    let largest =
        if request.method() == "PUT" { LARGEST_FILE } else { super::encoding::LARGEST_BODY } as u64;
    let bytes = request.body().size_hint().upper().unwrap_or(largest);
    let is_held = (SMALL_BODY..=largest).contains(&bytes) && !path.starts_with("/v1/corpora/");
    let _room =
        is_held.then(|| app.capacity.bodies.take(bytes.div_ceil(MIB as u64) as u32)).transpose()?;
    Ok(next.run(request).await)
}
