//! Starts and stops the service. `serve` builds its settings from flags, and `run` builds its own.

use std::fs::{File, TryLockError};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;
use url::Url;

use super::device::{DeviceChoice, check_gpu};
use super::limits::Limits;
use crate::BUILD;
use crate::api::{self, Access, App, Connections};
use crate::clean::external::{StepCommand, StepCommands};
use crate::corpus::ImportRoots;
use crate::db::{self, Db};
use crate::jobs::{Config, Jobs, Runner};
use crate::memory::MemoryPool;
use crate::models::{Device, EmbeddingFiles, Hub};
use crate::operations::ExportRoots;
use crate::s3::S3;
use crate::stages::{Executor, LocalExecutor, SlurmExecutor};
use crate::store::{Store, is_unsupported, network_file_system, take_lock};
use crate::variable;

pub const DEFAULT_HUB_ENDPOINT: &str = "https://huggingface.co";
pub const DEFAULT_LEASE_SECONDS: u64 = 20;
/// Caps how long requests in flight may take to finish once the server is told to stop.
const MAX_DRAIN_TIME: Duration = Duration::from_secs(10);

/// Holds everything that a server runs on, after flags and variables have been parsed and checked.
pub struct Settings {
    /// The server listens on the first of these that it can bind.
    pub addresses: Vec<SocketAddr>,
    pub access: Access,
    pub data_dir: PathBuf,
    /// Without a URL, the database is a SQLite file in the data directory.
    pub database_url: Option<String>,
    pub import_roots: Vec<PathBuf>,
    pub export_roots: Vec<PathBuf>,
    pub role: Role,
    pub lease: Duration,
    pub hub_endpoint: Url,
    /// Without a folder, the model is fetched from the Hub on first use.
    pub embedding_model: Option<PathBuf>,
    pub steps: Vec<StepCommand>,
    pub device: DeviceChoice,
    pub limits: Limits,
    /// Without Slurm, tasks run in child processes.
    pub slurm: Option<SlurmExecutor>,
    pub s3: S3,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Role {
    /// Answer requests and run jobs.
    #[value(alias = "both")]
    All,
    /// Only answer requests.
    Api,
    /// Only run jobs, and answer probes and `/metrics`.
    Worker,
}

pub struct Server {
    pub address: SocketAddr,
    jobs: Jobs,
    /// Tracks the runner and the connections, which `stop` waits for.
    tasks: TaskTracker,
    _locks: Vec<File>,
}

impl Server {
    pub async fn start(settings: Settings) -> Result<Self> {
        let Settings {
            addresses,
            access,
            data_dir,
            database_url,
            import_roots,
            export_roots,
            role,
            lease,
            hub_endpoint,
            embedding_model,
            steps,
            device,
            limits,
            slurm,
            s3,
        } = settings;

        let device = device.device(slurm.as_ref().is_some_and(|slurm| slurm.gpus.is_some()))?;
        if device == Device::Gpu && role != Role::Api && slurm.is_none() {
            check_gpu().context("--device gpu needs a GPU")?;
        }
        let cannot_open = || format!("cannot open the data directory {}", data_dir.display());
        let store = Store::open(&data_dir).with_context(cannot_open)?;
        let url = database_url.unwrap_or_else(|| Db::default_url(store.root()));
        // The lock comes first, because migrations must not run under another server.
        let locks =
            Db::sqlite_file(&url).map(|file| lock(&store, &file)).transpose()?.unwrap_or_default();
        let db = Db::open(&url, &store).await.context("cannot open the database")?;
        ensure!(
            role == Role::All || !db.is_sqlite(),
            "--role needs a Postgres --database-url, since SQLite takes only one server"
        );

        let mut warnings = Vec::from_iter(store.probe().with_context(cannot_open)?);
        if role != Role::Api {
            s3.check_credentials()?;
            let checked = slurm.as_ref().map_or(Ok(None), SlurmExecutor::check);
            warnings.extend(checked.context("the cluster would refuse the workers")?);
        }
        warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
        let resources = limits.resources()?;
        let memory = slurm.as_ref().map_or(resources.memory, |slurm| slurm.resources.memory);
        let executor: Arc<dyn Executor> = match slurm {
            Some(slurm) => Arc::new(slurm),
            None => Arc::new(LocalExecutor::new(resources)?),
        };
        let embedding_model = embedding_model.map(std::path::absolute).transpose()?;
        let config = Config {
            s3,
            import_roots: ImportRoots::new(&import_roots, store.root())?,
            export_roots: ExportRoots::new(&export_roots, store.root())?,
            file_limits: limits.files,
            max_queued_jobs: limits.max_queued_jobs,
            hub: Hub { endpoint: hub_endpoint, token: variable("HF_TOKEN") },
            embedding_model: EmbeddingFiles::new(embedding_model),
            step_commands: StepCommands::new(steps)?,
            device,
            memory,
            api_memory: MemoryPool::for_requests(limits.api_memory()?, limits.stall),
        };
        let jobs = Jobs::new(db, store, config);
        jobs.check_identity().await?;
        jobs.restore_pause();
        // A server must start on a full disk too, or nothing could be deleted.
        let _ = jobs.check_queue_runs().await;
        if jobs.db.is_sqlite() {
            db::queue::expire_all(&mut *jobs.db.connection().await?).await?;
        }

        let listener = TcpListener::bind(&addresses[..])
            .await
            .with_context(|| format!("cannot listen on {}", addresses.iter().join(" or ")))?;
        let address = listener.local_addr()?;
        let tasks = TaskTracker::new();
        let api_settings = api::Settings {
            threads: resources.threads,
            max_uploads: limits.max_uploads.into(),
            probes_only: role == Role::Worker,
        };
        let app = App::new(jobs.clone(), api_settings);
        tokio::spawn(app.clone().evict_idle_tokenizers());
        let connections = Connections {
            router: api::router(app, access),
            stall: limits.stall,
            shutdown: jobs.shutdown.clone(),
            open: tasks.clone(),
        };
        tokio::spawn(connections.accept(listener));
        tokio::spawn(jobs.clone().run_cleanup(lease));
        if role != Role::Api {
            let runner = Runner {
                jobs: jobs.clone(),
                executor,
                slots: limits.max_jobs.get(),
                lease,
                tasks: TaskTracker::new(),
            };
            tasks.spawn(runner.run());
        }
        tracing::info!(
            build = BUILD,
            threads = resources.threads,
            memory_for_each_job = memory,
            "listening on http://{address}"
        );
        Ok(Self { address, jobs, tasks, _locks: locks })
    }

    /// Returns running jobs to the queue, and lets requests finish.
    pub async fn stop(self) {
        self.jobs.shutdown.cancel();
        self.tasks.close();
        let drained = tokio::time::timeout(MAX_DRAIN_TIME, async {
            self.tasks.wait().await;
            self.jobs.db.close().await;
        });
        if drained.await.is_err() {
            tracing::warn!("requests that were still in flight were cut off");
        }
    }
}

/// Makes this the only server on a SQLite `database`, so that it can resume jobs without waiting
/// for their leases to end.
fn lock(store: &Store, database: &Path) -> Result<Vec<File>> {
    let folder = database.parent().unwrap_or(store.root());
    if let Some(kind) = network_file_system(folder) {
        tracing::warn!(
            "{} is on {kind}, where SQLite is safe only while one machine opens it. Put it on a \
             local disk with --database-url.",
            database.display()
        );
    }
    let in_data_dir = try_lock(&store.path("server.lock"), store)?;
    // Lustre is often mounted without locks. If the database is elsewhere, a lock beside it is
    // enough.
    let beside_database = match folder == store.root() {
        true => None,
        false => try_lock(&database.with_added_extension("lock"), store)
            .context("cannot open the database")?,
    };
    ensure!(
        beside_database.is_some() || (folder == store.root() && in_data_dir.is_some()),
        "the file system of {} has no file locks, which SQLite needs; put the database on a local \
         disk with --database-url, use Postgres, or mount Lustre with `flock`",
        folder.display()
    );
    Ok(in_data_dir.into_iter().chain(beside_database).collect())
}

/// Returns `None` if the file system has no locks.
fn try_lock(path: &Path, store: &Store) -> Result<Option<File>> {
    let file = File::create(path).with_context(|| format!("cannot create {}", path.display()))?;
    match take_lock(&file) {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => bail!(
            "another server is using {}; several servers need Postgres",
            store.root().display()
        ),
        Err(TryLockError::Error(error)) if is_unsupported(&error) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error.into()),
    }
}
