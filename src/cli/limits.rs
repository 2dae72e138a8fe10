//! Defines the limits on what a server takes on, and the flags that set them.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::value_parser;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::corpus::read::FileLimits;
use crate::memory::MemoryFlag;
use crate::stages::WorkerResources;

/// A smaller size is probably a number whose unit was forgotten.
const MIN_SIZE: ByteSize = ByteSize::mib(1);
/// Spells the default of [`FileLimits`] as `--help` shows it.
const DEFAULT_MAX_FILE_SIZE: &str = "1TiB";

/// This holds the largest zstd window, of 2 GiB, beside other requests.
const MAX_DEFAULT_API_MEMORY: ByteSize = ByteSize::gib(3);

pub struct Limits {
    /// Without a number, each job gets one thread for each core.
    pub threads: Option<NonZeroUsize>,
    /// Caps the memory of all jobs together. By default they get three quarters of the machine's.
    pub memory_bytes: Option<u64>,
    /// Caps the memory of all requests together. By default they get the remaining quarter.
    pub api_memory_bytes: Option<u64>,
    pub max_jobs: NonZeroUsize,
    pub max_queued_jobs: u64,
    pub max_uploads: u16,
    pub files: FileLimits,
    /// Caps how long a caller may send nothing, or read nothing, while the server waits for it.
    pub stall: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            threads: None,
            memory_bytes: None,
            api_memory_bytes: None,
            max_jobs: NonZeroUsize::new(2).expect("it is not zero"),
            max_queued_jobs: 10_000,
            max_uploads: 64,
            files: FileLimits::default(),
            stall: Duration::from_secs(120),
        }
    }
}

impl Limits {
    /// Returns what one job gets on this machine.
    pub fn resources(&self) -> Result<WorkerResources> {
        let threads = self.threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
        let memory = self
            .memory_bytes
            .map_or_else(|| total_memory().map(|total| total / 4 * 3), Ok)
            .context("cannot tell how much memory there is; set --memory-limit")?;
        let jobs = self.max_jobs.get() as u64;
        let memory_flag = MemoryFlag::MemoryLimit(jobs);
        Ok(WorkerResources { threads, memory: memory / jobs, memory_flag })
    }

    pub fn api_memory(&self) -> Result<u64> {
        let default = || total_memory().map(|total| (total / 4).min(MAX_DEFAULT_API_MEMORY.0));
        let memory = self.api_memory_bytes.map_or_else(default, Ok);
        memory.context("cannot tell how much memory there is; set --api-memory")
    }
}

#[derive(clap::Args)]
#[group(id = "limits")]
#[command(next_help_heading = "Limits")]
pub struct Args {
    /// Threads for each job [default: one for each core that the cgroup allows]
    #[arg(long, env = "CORPUSMILL_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Memory for all jobs together, as in `8GiB`. What does not fit spills to disk [default: three
    /// quarters of the machine's or the cgroup's]
    #[arg(long, env = "CORPUSMILL_MEMORY_LIMIT", value_name = "SIZE", value_parser = parse_size)]
    memory_limit: Option<u64>,
    /// Memory for all requests together. One that does not fit waits [default: a quarter of the
    /// machine's or the cgroup's, and at most 3GiB]
    #[arg(long, env = "CORPUSMILL_API_MEMORY", value_name = "SIZE", value_parser = parse_size)]
    api_memory: Option<u64>,
    /// How many jobs run at once. One more may, if it has under 32 MiB of text.
    #[arg(
        long,
        env = "CORPUSMILL_MAX_JOBS",
        default_value_t = Limits::default().max_jobs,
        value_name = "N"
    )]
    max_jobs: NonZeroUsize,
    /// How many jobs may be queued.
    #[arg(
        long,
        env = "CORPUSMILL_MAX_QUEUE",
        default_value_t = Limits::default().max_queued_jobs,
        value_name = "N",
        value_parser = value_parser!(u64).range(1..)
    )]
    max_queue: u64,
    /// How many uploads may be under way.
    #[arg(
        long,
        env = "CORPUSMILL_MAX_UPLOADS",
        default_value_t = Limits::default().max_uploads,
        value_name = "N",
        value_parser = value_parser!(u16).range(1..=256)
    )]
    max_uploads: u16,
    /// The largest file to upload or import, as sent and decompressed.
    #[arg(
        long,
        env = "CORPUSMILL_MAX_FILE_SIZE",
        default_value = DEFAULT_MAX_FILE_SIZE,
        value_name = "SIZE",
        value_parser = parse_size
    )]
    max_file_size: u64,
    /// How many times its size a file may grow to, beyond its first 128 MiB.
    #[arg(
        long,
        env = "CORPUSMILL_MAX_COMPRESSION_RATIO",
        default_value_t = FileLimits::default().ratio,
        value_name = "N",
        value_parser = value_parser!(u64).range(1..)
    )]
    max_compression_ratio: u64,
    /// How long a caller may send or read nothing while the server waits for it.
    #[arg(
        long,
        env = "CORPUSMILL_STALL_SECONDS",
        default_value_t = Limits::default().stall.as_secs(),
        value_name = "N",
        value_parser = value_parser!(u64).range(1..=86_400)
    )]
    stall_seconds: u64,
}

impl Args {
    pub fn limits(self) -> Limits {
        Limits {
            threads: self.threads,
            memory_bytes: self.memory_limit,
            api_memory_bytes: self.api_memory,
            max_jobs: self.max_jobs,
            max_queued_jobs: self.max_queue,
            max_uploads: self.max_uploads,
            files: FileLimits { bytes: self.max_file_size, ratio: self.max_compression_ratio },
            stall: Duration::from_secs(self.stall_seconds),
        }
    }
}

pub fn parse_size(size: &str) -> Result<u64, String> {
    match size.parse::<ByteSize>() {
        Ok(size) if size >= MIN_SIZE => Ok(size.0),
        _ => Err(format!("give a size of at least {MIN_SIZE} with its unit, as in 512MiB or 8GB")),
    }
}

fn total_memory() -> Result<u64> {
    let mut system = System::new()?;
    let pid = sysinfo::Pid::from_u32(std::process::id());
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let cgroup = system.process(pid).and_then(|process| process.cgroup_limits());
    Ok(cgroup.map_or(system.total_memory(), |cgroup| cgroup.total_memory))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flag_and_the_type_have_the_same_default_file_size() {
        assert_eq!(parse_size(DEFAULT_MAX_FILE_SIZE), Ok(FileLimits::default().bytes));
    }
}
