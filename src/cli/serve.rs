//! Defines `corpusmill serve`: its flags, its log, and the wait for a signal to stop.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ValueEnum, value_parser};
use tracing_subscriber::EnvFilter;

use super::device::DeviceChoice;
use super::server::{DEFAULT_HUB_ENDPOINT, DEFAULT_LEASE_SECONDS, Role, Server, Settings};
use super::{access, executor, limits, runtime, s3};
use crate::clean::external::StepCommand;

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
    /// A folder that jobs may export to. Repeat it, or join several with `:`.
    #[arg(long, env = "CORPUSMILL_EXPORT_ROOT", value_delimiter = ':', value_name = "DIR")]
    export_root: Vec<PathBuf>,
    /// What this server does, among several on one Postgres and one data directory.
    #[arg(long, env = "CORPUSMILL_ROLE", default_value = "all")]
    role: Role,
    /// How long a silent server keeps its jobs before another takes them.
    #[arg(
        long,
        env = "CORPUSMILL_LEASE_SECONDS",
        default_value_t = DEFAULT_LEASE_SECONDS,
        value_name = "N",
        value_parser = value_parser!(u64).range(2..=86_400)
    )]
    lease_seconds: u64,
    /// Where tokenizers and the model are fetched from. `HF_TOKEN`, if set, is sent to it.
    #[arg(
        long,
        env = "CORPUSMILL_HUB_ENDPOINT",
        default_value = DEFAULT_HUB_ENDPOINT,
        value_name = "URL"
    )]
    hub_endpoint: url::Url,
    /// A folder with all-MiniLM-L6-v2, for the steps that embed [default: fetched from the Hub on first use]
    #[arg(long, env = "CORPUSMILL_EMBEDDING_MODEL", value_name = "DIR")]
    embedding_model: Option<PathBuf>,
    /// Lets jobs run this program as the step `external` of this name. It may be repeated.
    #[arg(long = "step", value_name = "NAME=COMMAND", value_parser = StepCommand::parse)]
    steps: Vec<StepCommand>,
    /// Where `near_dedup` and BERT models compute.
    #[arg(long, env = "CORPUSMILL_DEVICE", default_value = "auto")]
    device: DeviceChoice,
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

impl Args {
    async fn settings(self) -> Result<Settings> {
        let addresses: Vec<_> = tokio::net::lookup_host(&self.listen)
            .await
            .with_context(|| format!("cannot listen on {}", self.listen))?
            .collect();
        Ok(Settings {
            access: self.access.access(&addresses)?,
            addresses,
            data_dir: self.data_dir,
            database_url: self.database_url,
            import_roots: self.import_root,
            export_roots: self.export_root,
            role: self.role,
            lease: Duration::from_secs(self.lease_seconds),
            hub_endpoint: self.hub_endpoint,
            embedding_model: self.embedding_model,
            steps: self.steps,
            device: self.device,
            limits: self.limits.limits(),
            slurm: self.execution.slurm()?,
            s3: self.s3.settings(),
        })
    }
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
    let server = Server::start(args.settings().await?).await?;
    stop_signal.await;
    tracing::info!("stopping; running jobs will resume at the next start");
    server.stop().await;
    Ok(())
}
