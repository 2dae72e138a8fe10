//! Defines `corpusmill worker`, the process in which a stage's tasks run.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

use crossbeam_channel::RecvTimeoutError;

use crate::error::Result;
use crate::memory::MemoryFlag;
use crate::operations::run_stage;
use crate::stages::{Event, Worker, WorkerResources};
use crate::store::Store;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long)]
    data_dir: PathBuf,
    /// The stage's folder, relative to the data directory.
    #[arg(long)]
    stage: String,
    #[arg(long)]
    threads: std::num::NonZeroUsize,
    /// The memory budget, in bytes.
    #[arg(long)]
    memory: u64,
    /// The server's flag that sets that budget, as JSON.
    #[arg(long, value_parser = |json: &str| serde_json::from_str::<MemoryFlag>(json))]
    memory_flag: MemoryFlag,
    /// Split the tasks with the other workers that have this number, and outlive the process that
    /// started them.
    #[arg(long)]
    team: Option<u64>,
}

pub fn run(args: Args) -> ExitCode {
    if args.team.is_none() {
        yield_to_the_server();
        thread::spawn(|| {
            // The parent holds the other end, so it closes only when the parent is gone.
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            std::process::exit(1);
        });
    }

    // Slurm's workers report less often, because their reports go to a shared file system.
    let interval = Duration::from_millis(if args.team.is_some() { 1000 } else { 100 });
    let done = AtomicU64::new(0);
    let (working, finished) = crossbeam_channel::bounded::<()>(0);
    let result = thread::scope(|scope| {
        scope.spawn(|| {
            while finished.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                report(&Event::Progress(done.swap(0, Relaxed)));
            }
        });
        let _working = working;
        work(&args, &done)
    });
    report(&Event::Progress(done.into_inner()));
    result.map_or_else(
        |error| {
            report(&Event::Failed(error));
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn work(args: &Args, done: &AtomicU64) -> Result<()> {
    let store = Store::at(&args.data_dir)?;
    let progress = |units| _ = done.fetch_add(units, Relaxed);
    let resources = WorkerResources {
        threads: args.threads.get(),
        memory: args.memory,
        memory_flag: args.memory_flag,
    };
    let mut worker = Worker::open(&store, &args.stage, resources, &progress)?;
    args.team.map_or(Ok(()), |team| worker.join(team))?;
    run_stage(&worker)
}

fn report(event: &Event) {
    // With nobody listening, the other thread is about to end the process.
    if !matches!(event, Event::Progress(0)) {
        let _ = io::stdout().write_all(format!("{}\n", serde_json::json!(event)).as_bytes());
    }
}

/// Lets requests have the cores first, and has the kernel kill this process first when memory runs
/// out.
fn yield_to_the_server() {
    // Both are hints, which some systems refuse.
    let _ = rustix::process::nice(5);
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}
