//! `corpusmill serve`.

use std::fs::{File, TryLockError};
use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use tokio::net::TcpListener;
use tokio_util::task::TaskTracker;
use tracing_subscriber::EnvFilter;

use super::{access, executor, limits, runtime, s3};
use crate::BUILD;
use crate::api::{self, App, Connections};
use crate::corpus::ImportRoots;
use crate::db::{self, Db};
use crate::jobs::{Config, Jobs, Runner};
use crate::models::{EmbeddingFiles, Hub};
use crate::store::Store;
use crate::variable;

/// How long requests in flight may take to finish once the server is told to stop.
const DRAIN: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// The address to listen on.
    #[arg(
        long,
        env = "CORPUSMILL_LISTEN",
        default_value = "127.0.0.1:8080",
        value_name = "HOST:PORT"
    )]
    listen: String,
    /// Where corpora, tokenizers and datasets are kept.
    #[arg(long, env = "CORPUSMILL_DATA_DIR", default_value = "data", value_name = "DIR")]
    data_dir: PathBuf,
    /// A `postgres://` or `sqlite:` URL [default: SQLite, in the data directory]
    #[arg(long, env = "CORPUSMILL_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
    /// A folder that jobs may import files from. Repeat it, or join several with `:`.
    #[arg(long, env = "CORPUSMILL_IMPORT_ROOT", value_delimiter = ':', value_name = "DIR")]
    import_root: Vec<PathBuf>,
    /// What this server does, among several on one Postgres and one data directory.
    #[arg(long, env = "CORPUSMILL_ROLE", default_value = "all")]
    role: Role,
    /// How long a silent server keeps its jobs before another takes them.
    #[arg(long, env = "CORPUSMILL_LEASE_SECONDS", default_value = "20", value_name = "N",
          value_parser = clap::value_parser!(u64).range(2..=86_400))]
    lease_seconds: u64,
    /// Where tokenizers and the model are fetched from. `HF_TOKEN`, if set, is sent to it.
    #[arg(
        long,
        env = "CORPUSMILL_HUB_ENDPOINT",
        default_value = "https://huggingface.co",
        value_name = "URL"
    )]
    hub_endpoint: reqwest::Url,
    /// A folder with all-MiniLM-L6-v2, for `gibberish` [default: fetched from the Hub on first use]
    #[arg(long, env = "CORPUSMILL_EMBEDDING_MODEL", value_name = "DIR")]
    embedding_model: Option<PathBuf>,
    /// The form of the log, which goes to standard error. `RUST_LOG` sets its level.
    #[arg(long, env = "CORPUSMILL_LOG_FORMAT", default_value = "text")]
    log_format: LogFormat,
    #[command(flatten)]
    access: access::Args,
    #[command(flatten)]
    limits: limits::Args,
    #[command(flatten)]
    execution: executor::Args,
    #[command(flatten)]
    s3: s3::Args,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Role {
    /// Answer requests and run jobs.
    #[value(alias = "both")]
    All,
    /// Only answer requests.
    Api,
    /// Only run jobs, and answer probes and `/metrics`.
    Worker,
}

#[derive(Clone, Copy, ValueEnum)]
enum LogFormat {
    Text,
    Json,
}

pub fn run(args: Args) -> Result<()> {
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| "warn,corpusmill=info,tower_http=info".into());
    let log = tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(std::io::stderr)
        .with_target(false);
    match args.log_format {
        LogFormat::Text => log.with_ansi(std::io::stderr().is_terminal()).init(),
        LogFormat::Json => log.json().flatten_event(true).with_span_list(false).init(),
    }
    runtime::block_on(serve(args))
}

async fn serve(args: Args) -> Result<()> {
    let stop_signal = runtime::stop_signal()?;
    let server = Server::start(args).await?;
    stop_signal.await;
    tracing::info!("stopping; running jobs will resume at the next start");
    server.stop().await;
    Ok(())
}

/// A service that is running.
pub struct Server {
    pub address: std::net::SocketAddr,
    jobs: Jobs,
    /// The runner and the connections.
    working: TaskTracker,
    _lock: Option<File>,
}

impl Server {
    pub async fn start(args: Args) -> Result<Self> {
        let cannot_listen = || format!("cannot listen on {}", args.listen);
        let addresses: Vec<_> =
            tokio::net::lookup_host(&args.listen).await.with_context(cannot_listen)?.collect();
        let (access, limits) = (args.access.access(&addresses)?, args.limits);
        let store = Store::open(&args.data_dir).with_context(|| {
            format!("cannot open the data directory {}", args.data_dir.display())
        })?;
        let url = args.database_url.unwrap_or_else(|| Db::default_url(store.root()));
        // Before the migrations, which must not run under another server.
        let _lock = Db::is_sqlite_url(&url).then(|| take_sole_charge(&store)).transpose()?;
        let db = Db::open(&url).await.context("cannot open the database")?;
        let (allowance, lease) = (limits.allowance()?, Duration::from_secs(args.lease_seconds));
        ensure!(
            args.role == Role::All || !db.is_sqlite(),
            "--role needs a Postgres --database-url, since SQLite takes only one server"
        );
        let ((executor, memory), s3) = (args.execution.executor(allowance)?, args.s3.settings());
        if let Some(prefix) = s3
            .import_prefixes
            .iter()
            .chain(&s3.export_prefixes)
            .next()
            .filter(|_| args.role != Role::Api)
        {
            s3.client(&prefix.bucket)?;
        }
        let config = Config {
            s3,
            import_roots: ImportRoots::new(&args.import_root, store.root())?,
            file_limits: limits.files(),
            max_queued_jobs: limits.max_queue,
            hub: Hub { endpoint: args.hub_endpoint, token: variable("HF_TOKEN") },
            embedding_model: EmbeddingFiles::new(
                args.embedding_model.map(std::path::absolute).transpose()?,
            ),
            memory,
        };
        let jobs = Jobs::new(db, store, config);
        jobs.check_identity().await?;
        if jobs.db.is_sqlite() {
            db::queue::expire_all(&mut *jobs.db.connection().await?).await?;
        }
        let listener = TcpListener::bind(&addresses[..]).await.with_context(cannot_listen)?;
        let (address, working) = (listener.local_addr()?, TaskTracker::new());

        let settings = api::Settings {
            threads: allowance.threads,
            max_uploads: limits.max_uploads.into(),
            probes_only: args.role == Role::Worker,
        };
        let router = api::router(App::new(jobs.clone(), settings), access);
        let (stall, shutdown) = (Duration::from_secs(limits.stall_seconds), jobs.shutdown.clone());
        tokio::spawn(
            Connections { router, stall, shutdown, open: working.clone() }.accept(listener),
        );
        tokio::spawn(jobs.clone().keep_house(lease));
        if args.role != Role::Api {
            working.spawn(
                Runner {
                    jobs: jobs.clone(),
                    executor,
                    slots: limits.max_jobs.get(),
                    lease,
                    tasks: Default::default(),
                }
                .run(),
            );
        }
        tracing::info!(
            build = BUILD,
            threads = allowance.threads,
            memory_for_each_job = memory,
            "listening on http://{address}"
        );
        Ok(Self { address, jobs, working, _lock })
    }

    /// Hands running jobs back, and lets requests finish.
    pub async fn stop(self) {
        self.jobs.shutdown.cancel();
        self.working.close();
        let drained = tokio::time::timeout(DRAIN, async {
            self.working.wait().await;
            self.jobs.db.close().await;
        });
        if drained.await.is_err() {
            tracing::warn!("requests that were still in flight were cut off");
        }
    }
}

/// Makes this the only server on a SQLite database, so that it can resume jobs without waiting out their leases.
fn take_sole_charge(store: &Store) -> Result<File> {
    let lock = File::create(store.path("server.lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => bail!(
            "another server is using {}; several servers need Postgres",
            store.root().display()
        ),
        locked => locked?,
    }
    Ok(lock)
}
