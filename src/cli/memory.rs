//! `--memory-limit`.

use bytesize::ByteSize;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

const LEAST: ByteSize = ByteSize::mib(1);

pub fn parse_limit(size: &str) -> Result<u64, String> {
    match size.parse::<ByteSize>() {
        Ok(size) if size >= LEAST => Ok(size.0),
        _ => Err(format!("give a size of at least {LEAST} with its unit, as in 512MiB or 8GB")),
    }
}

pub fn default_limit() -> anyhow::Result<u64> {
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
