//! Refuses new work, and pauses the queue, while the disk is full.

use std::io::Write;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use bytesize::ByteSize;

use super::{Jobs, blocking};
use crate::error::{Code, Result};

const MIN_FREE_BYTES: u64 = 1 << 20;
/// After a job has filled the disk, the queue waits until this much more is free.
const MIN_FREED_BYTES: u64 = 8 << 20;
/// With this much free, smaller jobs than the one that failed may well fit.
const AMPLE_BYTES: u64 = 1 << 30;
/// Begins the name of the file that records a pause. The name ends in the free bytes to wait for,
/// since only an empty file fits on a full disk.
const PAUSE_FILE: &str = "queue-paused-until-";

#[derive(Default)]
pub struct QueuePause {
    /// The queue goes on at this many free bytes. It is zero unless a job has filled the disk.
    resume_at: AtomicU64,
    is_paused: AtomicBool,
}

impl Jobs {
    async fn available_bytes(&self) -> Result<u64> {
        let store = self.store.clone();
        blocking(move || store.available_bytes()).await
    }

    /// Fails unless there is room to record more work. Deleting and canceling need no such check.
    pub async fn check_free_disk(&self) -> Result<()> {
        self.db.reserve_disk().await?;
        if self.available_bytes().await? >= MIN_FREE_BYTES {
            return Ok(());
        }
        Err(Code::DiskFull.error("The data directory is full. Free space there, then try again."))
    }

    /// Fails while the queue is paused, and says why.
    pub async fn check_queue_runs(&self) -> Result<()> {
        let checked = self.check_free_disk().await.and(self.check_space_was_freed().await);
        let is_paused = checked.as_ref().is_err_and(|error| error.code == Code::DiskFull);
        if self.pause.is_paused.swap(is_paused, Relaxed) != is_paused {
            match &checked {
                Ok(()) => tracing::info!("the queue goes on"),
                Err(error) => tracing::warn!(error = error.detail, "the queue is paused"),
            }
        }
        checked
    }

    async fn check_space_was_freed(&self) -> Result<()> {
        let wanted = self.pause.resume_at.load(Relaxed);
        if wanted == 0 {
            return Ok(());
        }
        if self.available_bytes().await? < wanted {
            return Err(Code::DiskFull.error(format!(
                "A job has filled the data directory. The queue goes on when {} is free. A \
                 failed job keeps its unfinished work until it is deleted.",
                ByteSize(wanted)
            )));
        }
        // A quota does not show in the free space, so only writing tells.
        let store = self.store.clone();
        let probe = move || {
            let mut file = tempfile::tempfile_in(store.root())?;
            file.write_all(&vec![1; MIN_FREED_BYTES as usize / 2])?;
            Ok(file.sync_all()?)
        };
        blocking(probe).await?;
        self.resume_queue();
        Ok(())
    }

    pub fn queue_is_paused(&self) -> bool {
        self.pause.is_paused.load(Relaxed)
    }

    /// Keeps the queued jobs from failing one after another, as one just has.
    pub(super) async fn pause_queue(&self) {
        let available = self.available_bytes().await.unwrap_or(0);
        let resume_at = (available + MIN_FREED_BYTES).min(AMPLE_BYTES);
        self.resume_queue();
        self.pause.resume_at.store(resume_at, Relaxed);
        // Without this file, a restart only costs the jobs that then run into the full disk.
        let _ = std::fs::File::create(self.store.path(&format!("{PAUSE_FILE}{resume_at}")));
    }

    /// Takes over the pause of the server that ran before this one.
    pub fn restore_pause(&self) {
        let names = self.store.list("").unwrap_or_default();
        let sizes = names.iter().filter_map(|name| name.strip_prefix(PAUSE_FILE)?.parse().ok());
        self.pause.resume_at.store(sizes.max().unwrap_or(0), Relaxed);
    }

    pub(super) fn resume_queue(&self) {
        if let resume_at @ 1.. = self.pause.resume_at.swap(0, Relaxed) {
            let _ = std::fs::remove_file(self.store.path(&format!("{PAUSE_FILE}{resume_at}")));
        }
    }
}
