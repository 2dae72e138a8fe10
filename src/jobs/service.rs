//! The handle through which the API and the runner reach jobs, the database and the store.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{oneshot, watch};
use tokio_util::sync::CancellationToken;

use super::disk::QueuePause;
use crate::clean::external::StepCommands;
use crate::corpus::ImportRoots;
use crate::corpus::read::FileLimits;
use crate::db::jobs::{JobRow, JobState};
use crate::db::{self, Db};
use crate::error::{Error, Result};
use crate::memory::MemoryPool;
use crate::models::{Device, EmbeddingFiles, Hub};
use crate::name::Name;
use crate::operations::{Environment, ExportRoots};
use crate::s3::S3;
use crate::store::{ObjectId, Store};
use crate::tokenizer::TokenizerCache;

/// The database is read this often for changes that another server made.
pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(500);

/// Holds what the operator lets jobs use.
pub struct Config {
    pub import_roots: ImportRoots,
    pub export_roots: ExportRoots,
    pub s3: S3,
    pub file_limits: FileLimits,
    pub max_queued_jobs: u64,
    pub hub: Hub,
    pub embedding_model: EmbeddingFiles,
    pub step_commands: StepCommands,
    pub device: Device,
    /// Caps the bytes of memory that one job may use.
    pub memory: u64,
    /// All that requests hold in memory draws on this.
    pub api_memory: MemoryPool,
}

/// Holds what the API and the runner both use.
#[derive(Clone)]
pub struct Jobs {
    pub db: Db,
    pub store: Store,
    pub tokenizers: TokenizerCache,
    pub config: Arc<Config>,
    /// It is canceled when the server is told to stop.
    pub shutdown: CancellationToken,
    /// Wakes this server's waiters as soon as it changes a job.
    pub(super) changed: watch::Sender<()>,
    pub(super) pause: Arc<QueuePause>,
}

impl Jobs {
    pub fn new(db: Db, store: Store, config: Config) -> Self {
        Self {
            db,
            store,
            tokenizers: TokenizerCache::new(config.api_memory.clone()),
            config: Arc::new(config),
            shutdown: CancellationToken::new(),
            changed: watch::Sender::default(),
            pause: Arc::default(),
        }
    }

    /// Returns the environment for an operation. It fetches the embedding model if that is needed.
    pub async fn environment(&self, needs_embedding_model: bool) -> Result<Environment> {
        let Config { import_roots, s3, file_limits, hub, embedding_model, memory, .. } =
            &*self.config;
        let embedding_model = if needs_embedding_model {
            Some(embedding_model.folder(hub, &self.store).await?)
        } else {
            None
        };
        Ok(Environment {
            import_roots: import_roots.clone(),
            export_roots: self.config.export_roots.clone(),
            s3: s3.clone(),
            file_limits: *file_limits,
            embedding_model,
            step_commands: self.config.step_commands.clone(),
            device: self.config.device,
            memory: *memory,
            retries: 0,
        })
    }

    /// Returns the job once it has ended, `timeout` has run out, or the server is stopping.
    pub async fn wait(&self, id: &Name, timeout: Duration) -> Result<JobRow> {
        let deadline = tokio::time::Instant::now() + timeout;
        let mut changed = self.changed.subscribe();
        loop {
            let mut job = db::jobs::get(&mut *self.db.connection().await?, id).await?;
            let left = deadline.saturating_duration_since(tokio::time::Instant::now());
            if job.state.has_ended() || left.is_zero() || self.shutdown.is_cancelled() {
                if job.state == JobState::Queued && self.queue_is_paused() {
                    job.warnings.push("The queue is paused, since the disk is full.".into());
                }
                return Ok(job);
            }
            let _ = tokio::time::timeout(left.min(POLL_INTERVAL), changed.changed()).await;
        }
    }

    /// Commits a change to a job, and wakes those who wait for one.
    pub(super) async fn commit(&self, transaction: db::Transaction) -> Result<()> {
        transaction.commit().await?;
        self.changed.send_replace(());
        Ok(())
    }

    /// Moves finished objects into place, in the transaction that names them.
    pub async fn admit(
        &self,
        transaction: &mut db::Transaction,
        objects: &[ObjectId],
    ) -> Result<()> {
        for objects in objects.chunks(256) {
            let store = self.store.clone();
            let objects = objects.to_vec();
            blocking(move || store.admit(&objects)).await?;
            transaction.keep_alive().await?;
        }
        Ok(())
    }

    /// Removes a finished object, unless it was admitted.
    pub async fn discard(&self, object: &ObjectId) {
        self.remove_folder(self.store.staged(object)).await;
    }

    /// Removes a folder of the store that nothing refers to any more.
    pub async fn remove_folder(&self, folder: String) {
        let store = self.store.clone();
        let _ = run_blocking(Box::new(move || store.remove_folder(&folder))).await;
    }
}

/// Returns the folder in which a job keeps unfinished work.
pub fn work_folder(job: &Name) -> String {
    format!("jobs/{job}")
}

/// Runs `work`, which may block, off the threads that serve requests.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, receiver) = oneshot::channel();
    run_blocking(Box::new(move || drop(sender.send(work())))).await?;
    receiver.await.map_err(Error::internal)?
}

/// This is not generic, so tokio's task machinery is compiled once for all callers.
async fn run_blocking(work: Box<dyn FnOnce() + Send>) -> Result<()> {
    let span = tracing::Span::current();
    tokio::task::spawn_blocking(move || span.in_scope(work)).await.map_err(Error::internal)
}
