//! Starts the server that `run` uses when the user names none.

use std::fmt::Display;
use std::net::{Ipv4Addr, SocketAddr};
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow};
use url::Url;

use super::client::Client;
use super::folder::Folder;
use crate::api::{Access, Token};
use crate::clean::external::StepCommand;
use crate::cli::device::DeviceChoice;
use crate::cli::limits::{Limits, parse_size};
use crate::cli::server::{DEFAULT_HUB_ENDPOINT, DEFAULT_LEASE_SECONDS, Role, Server, Settings};
use crate::s3::S3;
use crate::variable;

/// Starts a server that keeps its state in `folder`, and that only the returned client can use.
///
/// It heeds those of `serve`'s variables that are about this machine or the input. The others
/// belong to a service that may run beside it, whose database it must not touch.
pub async fn start(
    folder: &Folder,
    threads: Option<NonZeroUsize>,
    memory_bytes: Option<u64>,
    steps: Vec<StepCommand>,
    device: Option<DeviceChoice>,
) -> Result<(Server, Client)> {
    let token = uuid::Uuid::new_v4().to_string();
    let hub_endpoint = parse_variable("CORPUSMILL_HUB_ENDPOINT", Url::parse)?;
    let embedding_model =
        std::env::var_os("CORPUSMILL_EMBEDDING_MODEL").filter(|path| !path.is_empty());
    let inherited_device =
        parse_variable("CORPUSMILL_DEVICE", |name| clap::ValueEnum::from_str(name, false))?;
    let settings = Settings {
        addresses: vec![SocketAddr::from((Ipv4Addr::LOCALHOST, 0))],
        access: Access { token: Some(Token::new(token.as_bytes())), ..Access::default() },
        data_dir: folder.work().join("data"),
        database_url: None,
        import_roots: Vec::new(),
        export_roots: Vec::new(),
        role: Role::All,
        lease: Duration::from_secs(DEFAULT_LEASE_SECONDS),
        hub_endpoint: hub_endpoint.unwrap_or(Url::parse(DEFAULT_HUB_ENDPOINT)?),
        embedding_model: embedding_model.map(PathBuf::from),
        steps,
        device: device.or(inherited_device).unwrap_or_default(),
        limits: limits(threads, memory_bytes)?,
        slurm: None,
        s3: S3::default(),
    };
    let server = Server::start(settings).await?;
    let client = Client::new(format!("http://{}", server.address).parse()?, Some(token))?;
    Ok((server, client))
}

/// Returns the limits for one job that has the machine to itself. A flag overrides its variable.
fn limits(threads: Option<NonZeroUsize>, memory_bytes: Option<u64>) -> Result<Limits> {
    let mut limits =
        Limits { threads, memory_bytes, max_jobs: NonZeroUsize::MIN, ..Limits::default() };
    if threads.is_none() {
        limits.threads = parse_variable("CORPUSMILL_THREADS", str::parse::<NonZeroUsize>)?;
    }
    if memory_bytes.is_none() {
        limits.memory_bytes = parse_variable("CORPUSMILL_MEMORY_LIMIT", parse_size)?;
    }
    // The files are read before the job begins, so the requests may use the job's memory.
    let api_memory = parse_variable("CORPUSMILL_API_MEMORY", parse_size)?;
    let default = limits.api_memory()?.max(limits.resources()?.memory);
    limits.api_memory_bytes = Some(api_memory.unwrap_or(default));
    if let Some(bytes) = parse_variable("CORPUSMILL_MAX_FILE_SIZE", parse_size)? {
        limits.files.bytes = bytes;
    }
    let ratio = parse_variable("CORPUSMILL_MAX_COMPRESSION_RATIO", str::parse::<NonZeroU64>)?;
    if let Some(ratio) = ratio {
        limits.files.ratio = ratio.get();
    }
    Ok(limits)
}

fn parse_variable<T, E: Display>(
    name: &str,
    parse: impl Fn(&str) -> Result<T, E>,
) -> Result<Option<T>> {
    let Some(value) = variable(name) else { return Ok(None) };
    parse(&value).map(Some).map_err(|error| anyhow!("{name} cannot be `{value}`: {error}"))
}
