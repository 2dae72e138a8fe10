use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use serde::{Deserialize, Serialize};

use super::*;
use crate::error::{Code, Error, Result};
use crate::memory::{MemoryFlag, MemoryPool};
use crate::store::{Blob, Store};

const ALLOWANCE: WorkerResources =
    WorkerResources { threads: 1, memory: 1 << 20, memory_flag: MemoryFlag::SlurmMemory };

/// Each task writes its index, and task `fail_at` then fails.
#[derive(Serialize, Deserialize)]
struct Numbers {
    fail_at: Option<usize>,
}

impl Stage for Numbers {
    const NAME: &'static str = "numbers";
    const UNIT: &'static str = "tasks";
    type Output = Blob;

    fn sizes(&self) -> Vec<u64> {
        vec![1; 6]
    }

    fn prepare(&self, _: &Store) -> Result<impl Fn(&mut Task) -> Result<Blob> + Sync> {
        Ok(|task: &mut Task| {
            let mut file = task.create("txt")?;
            write!(file, "{}", task.index)?;
            if self.fail_at == Some(task.index) {
                Err(Error::internal("on purpose"))
            } else {
                file.finish()
            }
        })
    }
}

/// Runs tasks in this process, and counts those that finish.
#[derive(Default)]
struct InProcess(AtomicUsize);

impl Executor for InProcess {
    fn run(&self, Work { store, folder, .. }: &Work, _: &Monitor) -> Result<()> {
        Worker::open(store, folder, ALLOWANCE, &|units| {
            _ = self.0.fetch_add(units as usize, Relaxed)
        })?
        .run::<Numbers>()
    }
}

fn run(store: &Store, fail_at: Option<usize>) -> (Result<Vec<Blob>>, usize) {
    let executor = InProcess::default();
    let monitor = Monitor::default();
    let outputs =
        Coordinator::new(store, &executor, &monitor, "jobs/j".into()).run(&Numbers { fail_at });
    (outputs, executor.0.into_inner())
}

fn output_files(store: &Store) -> usize {
    let entries = std::fs::read_dir(store.path("jobs/j/00-numbers")).unwrap();
    entries
        .filter(|entry| entry.as_ref().unwrap().path().extension().is_some_and(|e| e == "txt"))
        .count()
}

#[test]
fn a_stage_resumes_after_its_last_finished_task() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let (failed, finished) = run(&store, Some(4));
    assert_eq!(
        (failed.unwrap_err().detail.as_str(), finished, output_files(&store)),
        ("on purpose", 4, 4)
    );

    let (outputs, finished) = run(&store, None);
    let contents: Vec<_> =
        outputs.unwrap().iter().flat_map(|blob| blob.read(&store).unwrap()).collect();
    assert_eq!((&contents[..], finished), (&b"012345"[..], 2));
    assert_eq!(run(&store, None).1, 0);
}

#[test]
fn a_stale_attempt_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let first = run(&store, None).0.unwrap();

    let pool = MemoryPool::for_tasks(ALLOWANCE.memory, ALLOWANCE.memory_flag);
    let mut stale = Task::new(&store, "jobs/j/00-numbers", 0, ALLOWANCE, &pool, &|_| {});
    let blob = stale.create("txt").unwrap().finish().unwrap();
    stale.commit(&serde_json::to_vec(&blob).unwrap()).unwrap();
    assert_eq!((run(&store, None).0.unwrap(), output_files(&store)), (first, 6));
}

#[test]
fn a_damaged_output_is_found_by_its_checksum() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(folder.path()).unwrap();
    let blob = run(&store, None).0.unwrap().remove(3);
    std::fs::write(store.path(&blob.path), "4").unwrap();
    let streamed = std::io::read_to_string(blob.open(&store).unwrap()).map_err(Error::from);
    for error in [blob.read(&store).unwrap_err(), streamed.unwrap_err()] {
        assert!(error.code == Code::DamagedData && error.detail.contains(&blob.path), "{error}");
    }
}
