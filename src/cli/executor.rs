//! Defines the flags that say where tasks run.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;

use super::limits::parse_size;
use crate::stages::{SlurmExecutor, WorkerResources};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Kind {
    /// In child processes.
    Local,
    /// As job arrays, on nodes that see the data directory at the same path.
    Slurm,
}

#[derive(clap::Args)]
#[group(id = "execution")]
#[command(next_help_heading = "Slurm")]
pub struct Args {
    /// Where tasks run.
    #[arg(long, env = "CORPUSMILL_EXECUTOR", default_value = "local", value_name = "KIND")]
    executor: Kind,
    /// The partition [default: the cluster's]
    #[arg(long, env = "CORPUSMILL_SLURM_PARTITION", value_name = "NAME")]
    slurm_partition: Option<String>,
    /// The account to charge [default: the user's]
    #[arg(long, env = "CORPUSMILL_SLURM_ACCOUNT", value_name = "NAME")]
    slurm_account: Option<String>,
    /// A worker's time limit, as `sbatch --time` takes it [default: the partition's]
    #[arg(long, env = "CORPUSMILL_SLURM_TIME", value_name = "TIME")]
    slurm_time: Option<String>,
    /// A worker's cores.
    #[arg(long, env = "CORPUSMILL_SLURM_CPUS", default_value = "2", value_name = "N")]
    slurm_cpus: NonZeroUsize,
    /// A worker's memory.
    #[arg(
        long,
        env = "CORPUSMILL_SLURM_MEMORY",
        default_value = "4GiB",
        value_name = "SIZE",
        value_parser = parse_size
    )]
    slurm_memory: u64,
    /// The most workers for one stage.
    #[arg(long, env = "CORPUSMILL_SLURM_WORKERS", default_value = "16", value_name = "N")]
    slurm_workers: NonZeroUsize,
    /// A further argument for `sbatch`, as in `--slurm-arg=--qos=low`. Repeat it, or join several
    /// with `;`.
    #[arg(
        long,
        env = "CORPUSMILL_SLURM_ARG",
        value_delimiter = ';',
        allow_hyphen_values = true,
        value_name = "ARG"
    )]
    slurm_arg: Vec<String>,
    /// This build's binary, as the nodes see it [default: the server's own path]
    #[arg(long, env = "CORPUSMILL_SLURM_BINARY", value_name = "FILE")]
    slurm_binary: Option<PathBuf>,
}

impl Args {
    /// Returns the executor for Slurm, or `None` if tasks run on this machine.
    pub fn slurm(self) -> Result<Option<SlurmExecutor>> {
        if let Kind::Local = self.executor {
            return Ok(None);
        }
        let options = [
            ("partition", self.slurm_partition),
            ("account", self.slurm_account),
            ("time", self.slurm_time),
            ("cpus-per-task", Some(self.slurm_cpus.to_string())),
            ("mem", Some(format!("{}M", self.slurm_memory >> 20))),
        ];
        let options =
            options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        let resources =
            WorkerResources { threads: self.slurm_cpus.get(), memory: self.slurm_memory / 4 * 3 };
        Ok(Some(SlurmExecutor {
            program: self.slurm_binary.map_or_else(std::env::current_exe, std::path::absolute)?,
            workers: self.slurm_workers.get(),
            resources,
            arguments: options.chain(self.slurm_arg).collect(),
        }))
    }
}
