//! Caps how much work the server has at once. Past a cap, a request is refused or waits.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Code, Result};

/// Each streamed download takes a thread, as an upload does.
const MAX_STREAMED_DOWNLOADS: usize = 128;

/// A cap past which a request is refused with a 429.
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

/// A cap past which a request waits.
#[derive(Clone)]
pub struct Permits(Arc<Semaphore>);

impl Permits {
    pub fn new(count: usize) -> Self {
        Self(Arc::new(Semaphore::new(count)))
    }

    pub async fn acquire(&self) -> OwnedSemaphorePermit {
        self.0.clone().acquire_owned().await.expect("it is never closed")
    }
}

#[derive(Clone)]
pub struct Capacity {
    pub uploads: Slots,
    pub downloads: Slots,
    /// Work with a tokenizer takes a permit of one of these two, which caps the cores and caches
    /// that requests use. A small request never waits for a large one.
    pub cores_for_small_work: Permits,
    pub cores_for_large_work: Permits,
    /// Requests that need the same tokenizer wait for one load.
    pub tokenizer_loads: Permits,
    /// Previews, scans for documents and Hub fetches wait instead of being refused, since they hold
    /// nothing meanwhile.
    pub previews: Permits,
    pub scans: Permits,
    pub hub_fetches: Permits,
}

impl Capacity {
    pub fn new(uploads: usize, threads: usize) -> Self {
        Self {
            uploads: Slots::new(
                uploads,
                format!("{uploads} uploads are under way, which is the server's `--max-uploads`"),
            ),
            previews: Permits::new(1),
            scans: Permits::new(threads),
            hub_fetches: Permits::new(4),
            downloads: Slots::new(
                MAX_STREAMED_DOWNLOADS,
                format!("{MAX_STREAMED_DOWNLOADS} archives and exports are being sent"),
            ),
            cores_for_small_work: Permits::new(threads + 1),
            cores_for_large_work: Permits::new(threads),
            tokenizer_loads: Permits::new(1),
        }
    }
}
