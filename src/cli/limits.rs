//! The flags that bound what the server takes on.

use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use bytesize::ByteSize;
use clap::value_parser;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::corpus::read::FileLimits;
use crate::stages::Allowance;

const LEAST: ByteSize = ByteSize::mib(1);

#[derive(clap::Args)]
#[group(id = "limits")]
#[command(next_help_heading = "Limits")]
pub struct Args {
    /// Threads for each job [default: one for each core that the cgroup allows]
    #[arg(long, env = "CORPUSMILL_THREADS", value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Memory for all jobs together, as in `8GiB`. What does not fit spills to disk [default: three quarters of the machine's or the cgroup's]
    #[arg(long, env = "CORPUSMILL_MEMORY_LIMIT", value_name = "SIZE", value_parser = parse_size)]
    memory_limit: Option<u64>,
    /// How many jobs run at once. One more may, if it has under 32 MiB of text.
    #[arg(long, env = "CORPUSMILL_MAX_JOBS", default_value = "2", value_name = "N")]
    pub max_jobs: NonZeroUsize,
    /// How many jobs may be queued.
    #[arg(long, env = "CORPUSMILL_MAX_QUEUE", default_value = "10000", value_name = "N", value_parser = value_parser!(u64).range(1..))]
    pub max_queue: u64,
    /// How many uploads may be under way.
    #[arg(long, env = "CORPUSMILL_MAX_UPLOADS", default_value = "64", value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    pub max_uploads: u16,
    /// The largest file to upload or import, as sent and decompressed.
    #[arg(long, env = "CORPUSMILL_MAX_FILE_SIZE", default_value = "1TiB", value_name = "SIZE", value_parser = parse_size)]
    max_file_size: u64,
    /// How many times its size a file may grow to, beyond its first 128 MiB.
    #[arg(long, env = "CORPUSMILL_MAX_COMPRESSION_RATIO", default_value_t = FileLimits::default().ratio, value_name = "N", value_parser = value_parser!(u64).range(1..))]
    max_compression_ratio: u64,
    /// How long a caller may send or take nothing while the server waits for it.
    #[arg(long, env = "CORPUSMILL_STALL_SECONDS", default_value = "120", value_name = "N", value_parser = value_parser!(u64).range(1..=86_400))]
    pub stall_seconds: u64,
}

impl Args {
    pub fn files(&self) -> FileLimits {
        FileLimits { bytes: self.max_file_size, ratio: self.max_compression_ratio }
    }

    /// What one job gets on this machine.
    pub fn allowance(&self) -> Result<Allowance> {
        let threads = self.threads.map_or_else(std::thread::available_parallelism, Ok)?.get();
        let memory = self
            .memory_limit
            .map_or_else(default_memory, Ok)
            .context("cannot tell how much memory there is; set --memory-limit")?;
        Ok(Allowance { threads, memory: memory / self.max_jobs.get() as u64 })
    }
}

pub fn parse_size(size: &str) -> Result<u64, String> {
    match size.parse::<ByteSize>() {
        Ok(size) if size >= LEAST => Ok(size.0),
        _ => Err(format!("give a size of at least {LEAST} with its unit, as in 512MiB or 8GB")),
    }
}

fn default_memory() -> Result<u64> {
    let (mut system, pid) = (System::new()?, sysinfo::Pid::from_u32(std::process::id()));
    system.refresh_memory();
    system.refresh_processes_specifics(
        ProcessesToUpdate::Some(&[pid]),
        false,
        ProcessRefreshKind::nothing(),
    );
    let cgroup = system.process(pid).and_then(|process| process.cgroup_limits());
    Ok(cgroup.map_or(system.total_memory(), |cgroup| cgroup.total_memory) / 4 * 3)
}
