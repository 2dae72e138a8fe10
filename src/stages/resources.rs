//! The threads and memory that a worker is given.

use crate::memory::MemoryFlag;

#[derive(Clone, Copy, Debug)]
pub struct WorkerResources {
    pub threads: usize,
    /// Caps the bytes that the worker's tasks use together.
    pub memory: u64,
    pub memory_flag: MemoryFlag,
}
