//! `corpusmill serve`.

use std::fs::{File, TryLockError};
use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use axum::serve::ListenerExt;
use clap::ValueEnum;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use super::memory;
use crate::BUILD;
use crate::api::{self, App};
use crate::corpus::ImportRoots;
use crate::db::{self, Db};
use crate::jobs::hub::Hub;
use crate::jobs::{Config, Jobs, Runner};
use crate::stages::{Allowance, LocalExecutor};
use crate::store::Store;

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
    /// Threads for each job [default: one for each core]
    #[arg(long, env = "CORPUSMILL_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Memory for all jobs together, as in `8GiB`. What does not fit spills to disk [default: three quarters of the machine's or the cgroup's]
    #[arg(long, env = "CORPUSMILL_MEMORY_LIMIT", value_name = "SIZE", value_parser = memory::parse_limit)]
    memory_limit: Option<u64>,
    /// How many jobs run at once. One more may, if it has under 32 MiB of text.
    #[arg(long, env = "CORPUSMILL_MAX_JOBS", default_value = "2", value_name = "N")]
    max_jobs: NonZeroUsize,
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
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(serve(args));
    // Uploads that were cut off get a moment to remove their files.
    runtime.shutdown_timeout(Duration::from_secs(2));
    served
}

async fn serve(args: Args) -> Result<()> {
    let store = Store::open(&args.data_dir)
        .with_context(|| format!("cannot open the data directory {}", args.data_dir.display()))?;
    let url = args.database_url.unwrap_or_else(|| Db::default_url(store.root()));
    let db = Db::open(&url).await.context("cannot open the database")?;
    let _lock = if db.is_sqlite() { Some(take_sole_charge(&store, &db).await?) } else { None };
    let listener = TcpListener::bind(&args.listen)
        .await
        .with_context(|| format!("cannot listen on {}", args.listen))?;
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() {
        tracing::warn!(
            "the API has no authentication: anyone who can reach {address} can read and delete everything"
        );
    }

    let threads = args.threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
    let import_roots = ImportRoots::new(&args.import_root, store.root())?;
    let hub = Hub {
        endpoint: args.hub_endpoint,
        token: std::env::var("HF_TOKEN").ok().filter(|token| !token.is_empty()),
    };
    let embedding_model = args.embedding_model.map(std::path::absolute).transpose()?;
    let memory = args
        .memory_limit
        .map_or_else(memory::default_limit, Ok)
        .context("cannot tell how much memory there is; set --memory-limit")?
        / args.max_jobs.get() as u64;
    let jobs = Jobs::new(db.clone(), store, Config { import_roots, hub, embedding_model, memory });
    let (executor, lease) = (
        Arc::new(LocalExecutor::new(Allowance { threads, memory })?),
        Duration::from_secs(args.lease_seconds),
    );
    let runner = tokio::spawn(
        Runner {
            jobs: jobs.clone(),
            executor,
            slots: args.max_jobs.get(),
            lease,
            tasks: Default::default(),
        }
        .run(),
    );
    let shutdown = jobs.shutdown.clone();
    // Nagle's algorithm would hold the end of a streamed answer back for 40 ms.
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    let server = axum::serve(listener, api::router(App::new(jobs, threads)))
        .with_graceful_shutdown(shutdown.clone().cancelled_owned());
    let server = tokio::spawn(server.into_future());

    let (mut interrupt, mut terminate) =
        (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    tracing::info!(
        build = BUILD,
        threads,
        memory_for_each_job = memory,
        "listening on http://{address}"
    );
    tokio::select! {
        _ = interrupt.recv() => {}
        _ = terminate.recv() => {}
    }
    tracing::info!("stopping; running jobs will resume at the next start");
    shutdown.cancel();
    let drained = tokio::time::timeout(DRAIN, async {
        let _ = tokio::join!(runner, server);
        db.close().await;
    });
    if drained.await.is_err() {
        tracing::warn!("requests that were still in flight were cut off");
    }
    Ok(())
}

/// Makes this the only server on a SQLite database, so that it can resume jobs without waiting out their leases.
async fn take_sole_charge(store: &Store, db: &Db) -> Result<File> {
    let lock = File::create(store.path("server.lock"))?;
    match lock.try_lock() {
        Err(TryLockError::WouldBlock) => bail!(
            "another server is using {}; several servers need Postgres",
            store.root().display()
        ),
        locked => locked?,
    }
    db::queue::expire_all(&mut *db.read().await?).await?;
    Ok(lock)
}
