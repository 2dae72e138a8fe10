//! The threads and memory that a worker is given.

#[derive(Clone, Copy, Debug)]
pub struct WorkerResources {
    pub threads: usize,
    /// The memory is counted in bytes.
    pub memory: u64,
}
