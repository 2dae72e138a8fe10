//! Packs documents' tokens into rows of a fixed length, and writes the rows for a trainer.

mod best_fit;
pub mod blend;
mod card;
mod checksum;
mod cutting;
mod format;
mod formats;
mod layout;
mod manifest;
mod partitions;
mod piece;
mod read;
mod rows;
mod stats;
mod trace;
mod trainer;

pub use card::{CARD_FILE, card};
pub use checksum::Checksum;
pub use cutting::{BATCH_BYTES, FilePlan, FilePlanner, max_row_bytes};
pub use format::{Out, Row, Rows};
pub use layout::{Layout, Strategy};
pub use manifest::{
    DatasetFormat, LINEAGE_FILE, MANIFEST_FILE, Manifest, Part, Split, SplitFiles, TOKENIZER_FOLDER,
};
pub use partitions::{Dealing, GROUPS, GroupSet, Partitions, max_pieces, partitions_for};
pub use piece::Piece;
pub use rows::{RowBatch, RowShape, StoredType, TokenFile, TokenFiles};
pub use stats::{LengthBin, PackStats, SplitTally};
pub use trace::{DocumentsFile, DocumentsWriter, Origin, RowsFile, RowsWriter, Trace};
pub use trainer::DatasetTrainer;

#[cfg(test)]
mod tests;
