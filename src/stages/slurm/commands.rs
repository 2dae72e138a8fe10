//! Runs Slurm's commands, and tells a temporary failure from a refusal.

use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::error::{Code, Error};

/// Slurm gives its errors only as text. These clear up by themselves.
const TEMPORARY_ERRORS: [&str; 14] = [
    "unable to contact",
    "connect failure",
    "connection refused",
    "connection reset",
    "timed out",
    "zero bytes were transmitted",
    "temporarily unavailable",
    "temporarily unable",
    "standby mode",
    "socket communication error",
    "communication connection failure",
    "maxsubmit",
    "not available (",
    "currently busy",
];

/// These variables would make `sbatch` wait, move the workers' output or environment, or clash with
/// our arguments. The rest, such as `SBATCH_ACCOUNT`, are how many sites set their defaults.
const HARMFUL_PREFIXES: [&str; 15] = [
    "SQUEUE_",
    "SCANCEL_",
    "SCONTROL_",
    "SBATCH_ARRAY_INX",
    "SBATCH_CLUSTERS",
    "SBATCH_ERROR",
    "SBATCH_EXPORT",
    "SBATCH_GET_USER_ENV",
    "SBATCH_INPUT",
    "SBATCH_JOB_NAME",
    "SBATCH_MEM_PER_",
    "SBATCH_OUTPUT",
    "SBATCH_REQUEUE",
    "SBATCH_WAIT",
    "SLURM_CLUSTERS",
];

#[derive(Clone)]
pub struct Failure {
    pub message: String,
    pub is_temporary: bool,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Code::Unavailable.error(failure.message)
    }
}

/// Runs one of Slurm's commands, and returns what it printed.
pub fn output(command: &mut Command) -> Result<String, Failure> {
    for (name, _) in std::env::vars_os() {
        if HARMFUL_PREFIXES.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    let program = command.get_program().to_string_lossy().into_owned();
    let failed = |why: &str| Failure {
        message: format!("Slurm's `{program}` failed: {}", why.trim()),
        is_temporary: TEMPORARY_ERRORS.iter().any(|error| why.to_lowercase().contains(error)),
    };
    let output = command.process_group(0).output().map_err(|error| failed(&error.to_string()))?;
    match output.status.success() {
        true => Ok(String::from_utf8_lossy(&output.stdout).into()),
        // `scontrol` prints its errors as output.
        false => Err(failed(&String::from_utf8_lossy(&[output.stderr, output.stdout].concat()))),
    }
}

/// Holds the value of `--clusters`, which every command must then be given.
#[derive(Clone, Default)]
pub struct Clusters(pub Option<String>);

/// An array that has not ended.
pub struct Array {
    pub id: String,
    cluster: Option<String>,
}

impl Clusters {
    pub fn argument(&self) -> Option<String> {
        self.0.as_ref().map(|names| format!("--clusters={names}"))
    }

    /// Returns the arrays that have this name.
    pub fn find(&self, name: &str) -> Result<Vec<Array>, Failure> {
        let mut squeue = Command::new("squeue");
        squeue.args(self.argument()).args(["--me", "--all", "--noheader", "--format=%F"]);
        squeue.args(["--states=PENDING,CONFIGURING,RUNNING,SUSPENDED", "--name", name]);
        let mut cluster = self.0.clone();
        let mut arrays = Vec::new();
        // With `--clusters`, each cluster's jobs follow a line with its name, even without a
        // header.
        for line in output(&mut squeue)?.lines().map(str::trim) {
            if let Some(name) = line.strip_prefix("CLUSTER:") {
                cluster = Some(name.trim().into());
            } else if line.parse::<u64>().is_ok() {
                arrays.push(Array { id: line.into(), cluster: cluster.clone() });
            }
        }
        Ok(arrays)
    }

    /// Cancels the arrays that have this name, or only their elements that have not started.
    pub fn cancel(&self, name: &str, only_pending: bool) -> Result<(), Failure> {
        // `scancel` takes one cluster at a time.
        let mut clusters = match &self.0 {
            Some(_) => self.find(name)?.into_iter().map(|array| array.cluster).collect(),
            None => vec![None],
        };
        clusters.dedup();
        for cluster in clusters {
            let mut scancel = Command::new("scancel");
            scancel.args(Self(cluster).argument()).args(["--me", "--name", name]);
            output(scancel.args(only_pending.then_some("--state=PENDING")))?;
        }
        Ok(())
    }
}
