//! Asks the cluster what kind of array it takes.

use std::process::Command;

use super::SlurmExecutor;
use super::commands::{Failure, output};

#[derive(Clone)]
pub struct Site {
    pub max_array_elements: usize,
    /// It is `None` if the operator's own arguments ask for the memory.
    pub memory_argument: Option<String>,
    /// Whether a node could have run a worker when the cluster was asked.
    pub has_nodes: bool,
}

/// Returns the least of the limits that `scontrol show config` gives for an array.
fn max_array_elements(config: &str) -> Option<usize> {
    let limit = regex::Regex::new(r"(?m)(?:^MaxArraySize *= *|\bmax_array_tasks=)(\d+)");
    let limit = limit.expect("the tests use it");
    limit.captures_iter(config).filter_map(|found| found[1].parse().ok()).min()
}

/// `sbatch --test-only` says this both when a request is too large and while the nodes are down. A
/// real array would wait for the nodes, so it is no reason to refuse.
const NO_NODE_FITS: &str = "node configuration is not available";

impl SlurmExecutor {
    /// Returns what the cluster allows, or why it would refuse every array. It asks only once.
    pub(super) fn site(&self) -> Result<Site, Failure> {
        if let Some(site) = self.site.get() {
            return Ok(site.clone());
        }
        let site = self.ask_cluster()?;
        Ok(self.site.get_or_init(|| site).clone())
    }

    fn ask_cluster(&self) -> Result<Site, Failure> {
        let mut scontrol = Command::new("scontrol");
        let config = output(scontrol.args(self.clusters.argument()).args(["show", "config"]));
        // Some sites hide their configuration. The trial below then finds an array too large.
        let limit = match config {
            Err(failure) if failure.is_temporary => return Err(failure),
            config => config.ok().as_deref().and_then(max_array_elements),
        };
        if limit == Some(0) {
            let message = "The cluster's `MaxArraySize` is 0, so it takes no job arrays.".into();
            return Err(Failure { message, is_temporary: false });
        }
        let max_array_elements = self.workers.min(limit.unwrap_or(usize::MAX));
        let trial = |memory_argument: Option<String>| {
            let site = Site { max_array_elements, memory_argument, has_nodes: true };
            let mut sbatch = self.sbatch(&site, max_array_elements);
            match output(sbatch.args(self.gpu_argument()).args(["--test-only", "--wrap=true"])) {
                Err(failure) if !failure.message.contains(NO_NODE_FITS) => Err(failure),
                tried => Ok(Site { has_nodes: tried.is_ok(), ..site }),
            }
        };
        let Some(mib) = self.memory_mib else { return trial(None) };
        let per_cpu = mib.div_ceil(self.resources.threads as u64);
        trial(Some(format!("--mem={mib}M"))).or_else(|failure| match failure.is_temporary {
            true => Err(failure),
            // Some sites take a request for memory only by the core.
            false => trial(Some(format!("--mem-per-cpu={per_cpu}M"))).or(Err(failure)),
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_lower_of_the_two_limits_holds() {
        let config = "MaxArraySize  = 1001\nSchedulerParameters = a=1,max_array_tasks=50\n";
        assert_eq!(super::max_array_elements(config), Some(50));
    }
}
