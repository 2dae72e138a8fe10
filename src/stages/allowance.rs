//! The threads and memory that a worker is given.

#[derive(Clone, Copy, Debug)]
pub struct Allowance {
    pub threads: usize,
    /// The memory is counted in bytes.
    pub memory: u64,
}
