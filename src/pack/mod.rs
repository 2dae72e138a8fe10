//! Packs documents' tokens into rows of a fixed length, and writes the rows for a trainer.

pub mod blend;
mod card;
mod checksum;
mod format;
mod formats;
mod manifest;
mod plan;
mod read;
mod rows;
mod token_files;
mod trace;
mod trainer;

pub use card::{CARD_FILE, card};
pub use checksum::Checksum;
pub use format::{Out, Row, Rows};
pub use manifest::{
    DatasetFormat, LINEAGE_FILE, MANIFEST_FILE, Manifest, Part, Split, SplitFiles, TOKENIZER_FOLDER,
};
pub use plan::{
    Assignment, BATCH_BYTES, FilePlan, FilePlanner, GROUPS, GroupSet, Layout, LengthBin, PackStats,
    Partitions, Piece, SplitTally, Strategy, max_pieces, max_row_bytes, partitions_for,
};
pub use rows::{RowBatch, RowShape, StoredType};
pub use token_files::{TokenFile, TokenFiles};
pub use trace::{DocumentsFile, DocumentsWriter, Origin, RowsFile, RowsWriter, Trace};
pub use trainer::DatasetTrainer;
