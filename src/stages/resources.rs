//! The threads and memory that a worker is given.

use crate::memory::MemoryFlag;

#[derive(Clone, Copy, Debug)]
pub struct WorkerResources {
    pub threads: usize,
    /// The memory is counted in bytes.
    pub memory: u64,
    pub memory_flag: MemoryFlag,
}
