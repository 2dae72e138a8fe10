//! The shuffle engine, which moves records between tasks and sorts them beyond memory.
//!
//! Only the build that wrote one of these files reads it, so their encodings are free to change.

mod budget;
mod frames;
mod partition;
mod record;
mod sorter;
mod spill_array;

pub use budget::MemoryBudget;
pub use frames::{FrameReader, FrameWriter};
pub use partition::{PartitionWriter, PartitionedFile};
pub use sorter::Sorter;
pub use spill_array::SpillArray;

#[cfg(test)]
mod tests;
