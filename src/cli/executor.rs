//! Defines the flags that say where tasks run.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Context, Result};

use super::limits::parse_size;
use crate::memory::MemoryFlag;
use crate::stages::{Clusters, SlurmExecutor, WorkerResources};
use crate::variable;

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
    /// A worker's GPUs, in the stages that use one.
    #[arg(long, env = "CORPUSMILL_SLURM_GPUS", value_name = "N")]
    slurm_gpus: Option<NonZeroUsize>,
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
        ];
        let options =
            options.into_iter().filter_map(|(name, value)| Some(format!("--{name}={}", value?)));
        let threads = self.slurm_cpus.get();
        let argument = |long, short| value_of(&self.slurm_arg, long, short);
        // Slurm reads `--mem=0` as all of a node, whose size is not known here.
        let per_node = argument("--mem", None).and_then(|size| slurm_size(size).ok());
        let per_cpu = argument("--mem-per-cpu", None).map(slurm_size).transpose()?;
        let memory =
            per_cpu.map_or(per_node.unwrap_or(self.slurm_memory), |bytes| bytes * threads as u64);
        let clusters = argument("--clusters", Some("-M")).or(argument("--cluster", None));
        let inherited = variable("SBATCH_CLUSTERS").or(variable("SLURM_CLUSTERS"));
        let memory_flag = MemoryFlag::SlurmMemory;
        Ok(Some(SlurmExecutor {
            program: self.slurm_binary.map_or_else(std::env::current_exe, std::path::absolute)?,
            workers: self.slurm_workers.get(),
            resources: WorkerResources { threads, memory: memory / 4 * 3, memory_flag },
            memory_mib: per_cpu.is_none().then_some(memory >> 20),
            gpus: self.slurm_gpus,
            clusters: Clusters(clusters.map(String::from).or(inherited)),
            arguments: options.chain(self.slurm_arg).collect(),
            site: Default::default(),
        }))
    }
}

/// Returns the last value that `arguments` give an option, in any of the ways that `sbatch` takes.
fn value_of<'a>(arguments: &'a [String], long: &str, short: Option<&str>) -> Option<&'a str> {
    let value = |(index, argument): (usize, &'a String)| {
        let attached =
            argument.strip_prefix(long).filter(|rest| rest.is_empty() || rest.starts_with('='));
        match attached.or_else(|| argument.strip_prefix(short?))? {
            "" => arguments.get(index + 1).map(String::as_str),
            rest => Some(rest.trim_start_matches('=')),
        }
    };
    arguments.iter().enumerate().rev().find_map(value)
}

/// Parses a size as Slurm does, for which `2G` is 2 GiB and a bare number is MiB.
fn slurm_size(size: &str) -> Result<u64> {
    let number = size.trim_end_matches(char::is_alphabetic);
    let shift = match size[number.len()..].to_ascii_uppercase().chars().next() {
        Some('K') => 10,
        Some('G') => 30,
        Some('T') => 40,
        _ => 20,
    };
    let bytes = number
        .parse::<u32>()
        .ok()
        .filter(|number| *number > 0)
        .map(|number| u64::from(number) << shift);
    bytes.with_context(|| format!("--mem-per-cpu cannot be `{size}`; give a size such as 2G"))
}
