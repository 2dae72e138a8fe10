//! A worker stays within its memory budget, however much data its task has.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::support::Server;
use crate::support::text::{documents, slow_wordpiece};

const BUDGET_MIB: u64 = 16;

/// Reads the heap and stacks of a process. The mapped binary is left out, as no budget covers it.
fn resident_mib(pid: rustix::process::Pid) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{}/status", pid.as_raw_nonzero())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:"))?;
    Some(line.trim_end_matches("kB").trim().parse::<u64>().ok()? >> 10)
}

/// Runs `spec` with a budget of `mib`, and returns the most memory that a worker was seen to hold.
fn peak_mib(texts: &[String], spec: &Value, mib: u64, threads: &str) -> u64 {
    let limit = format!("{mib}MiB");
    let server = Server::with(&["--memory-limit", &limit, "--max-jobs", "1", "--threads", threads]);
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
    let unbounded = peak_mib(&texts, &spec, 1024, "1");
    assert!(unbounded > BUDGET_MIB * 3 / 2, "{unbounded} MiB is too little to need the budget");
    let bounded = peak_mib(&texts, &spec, BUDGET_MIB, "1");
    assert!((1..BUDGET_MIB).contains(&bounded), "a worker held {bounded} MiB");
}

#[test]
fn a_worker_takes_only_as_many_large_documents_as_fit() {
    let text = "ab ".repeat(700_000);
    let texts: Vec<_> = (0..8).map(|number| format!("{number} {text}")).collect();
    let step = json!({"near_dedup": {"shingle_unit": "character", "bands": 1, "rows": 1}});
    let spec = json!({"corpus": "web", "clean": {"steps": [step]}});
    let peak = peak_mib(&texts, &spec, 72, "8");
    // Beside its budget, each thread keeps some memory for shards.
    assert!((1..72 + 8 * 6).contains(&peak), "a worker held {peak} MiB");
}

#[test]
fn a_document_that_cannot_fit_is_refused_with_the_limit_that_it_needs() {
    let mut server = Server::with(&["--memory-limit", "64MiB"]);
    let mut texts = documents(10_000);
    // The refusal is for the costliest document, although another task meets one sooner.
    texts.insert(0, "ab ".repeat(120_000));
    texts.push("ab ".repeat(150_000));
    server.upload("web", &texts);
    server.put("/v1/tokenizers/t", slow_wordpiece().to_string()).expect(201);
    let job = server.submit(json!({"corpus": "web", "tokenizer": "t", "evaluate": {}}));
    let error = server.ended(&job, "failed")["error"].take();
    let detail = error["detail"].as_str().unwrap();
    let position = format!("at position {}", texts.len() - 1);
    assert!(error["code"] == "too_large" && detail.contains(&position), "{error}");

    // The way out that the message names works under the same limit.
    server.upload("huge", &["short".into(), "ab ".repeat(2_000_000)]);
    let all = json!({"corpus": "huge", "clean": {"preset": "web"}});
    assert_eq!(server.ended(&server.submit(all), "failed")["error"]["code"], "too_large");
    let steps =
        json!([{"length": {"max_chars": 100}}, {"gopher_repetition": {}}, {"near_dedup": {}}]);
    server.run(json!({"corpus": "huge", "clean": {"steps": steps}}));

    let limit = detail.split("`--memory-limit ").nth(1).unwrap().split('`').next().unwrap();
    server.stop(rustix::process::Signal::TERM);
    let server = server.successor_with(&["--memory-limit", limit]);
    let retried = server.post(&format!("{job}/retry?wait=300"), json!(null)).expect(200);
    assert_eq!(retried["state"], "succeeded");
}
