//! Decides, from the documents' lengths alone, which tokens go in which row of which file.

mod best_fit;
mod cutting;
mod layout;
mod partitions;
mod piece;
mod stats;

pub use cutting::{BATCH_BYTES, FilePlan, FilePlanner, max_row_bytes};
pub use layout::{Layout, Strategy};
pub use partitions::{Assignment, GROUPS, GroupSet, Partitions, max_pieces, partitions_for};
pub use piece::Piece;
pub use stats::{LengthBin, PackStats, SplitTally};

#[cfg(test)]
mod tests;
