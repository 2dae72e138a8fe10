//! Shares a process's memory between the requests or tasks that need much of it.

mod allocator;
mod pool;
mod prefetch;
mod text_cost;

pub use allocator::limit_kept_memory;
pub use pool::{MemoryConsumer, MemoryFlag, MemoryPool, Reservation};
pub use prefetch::prefetch;
pub use text_cost::TextCost;

#[cfg(test)]
mod tests;
