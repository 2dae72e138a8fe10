//! A worker stays within its memory budget, however much data its task has.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::Server;

const BUDGET_MIB: u64 = 16;

/// Reads the heap and stacks of a process. The mapped binary is left out, as no budget covers it.
fn resident_mib(pid: rustix::process::Pid) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? >> 10)
}

/// Runs `spec` with a budget of `mib`, and returns the most memory that a worker was seen to hold.
fn peak_mib(texts: &[String], spec: &Value, mib: u64) -> u64 {
    let limit = format!("{mib}MiB");
    let server = Server::with(&["--memory-limit", &limit, "--max-jobs", "1", "--threads", "1"]);
    server.upload("web", texts);
    let job = server.submit(spec.clone());
    let has_ended = AtomicBool::new(false);
    let peak = thread::scope(|scope| {
        let watcher = scope.spawn(|| {
            let mut peak = 0;
            while !has_ended.load(Relaxed) {
                peak = peak.max(server.workers().pop().and_then(resident_mib).unwrap_or(0));
                thread::sleep(Duration::from_millis(10));
            }
            peak
        });
        server.get(&format!("{job}?wait=300"));
        has_ended.store(true, Relaxed);
        watcher.join().unwrap()
    });
    server.ended(&job, "succeeded");
    peak
}

#[test]
fn deduplication_spills_what_exceeds_the_budget() {
    let texts: Vec<_> = (0..45_000).map(|number| format!("page {number}")).collect();
    // Many bands give many keys for little text.
    let step = json!({"near_dedup": {"bands": 64, "rows": 1, "verify": false}});
    let spec = json!({"corpus": "web", "clean": {"steps": [step]}});
    let unbounded = peak_mib(&texts, &spec, 1024);
    assert!(unbounded > BUDGET_MIB * 3 / 2, "{unbounded} MiB is too little to need the budget");
    let bounded = peak_mib(&texts, &spec, BUDGET_MIB);
    assert!((1..BUDGET_MIB).contains(&bounded), "a worker held {bounded} MiB");
}
