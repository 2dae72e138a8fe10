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
mod piece;
mod read;
mod rows;
mod stats;
mod trace;
mod trainer;

pub use card::{CARD_FILE, card};
pub use checksum::Checksum;
pub use cutting::BATCH_BYTES;
pub use format::{Out, Row, Rows};
pub use layout::{Layout, Strategy};
pub use manifest::{
    DatasetFormat, LINEAGE_FILE, MANIFEST_FILE, Manifest, Part, Split, SplitFiles, TOKENIZER_FOLDER,
};
pub use piece::Piece;
pub use rows::{RowBatch, RowShape, StoredType, TokenFiles};
pub use stats::{Concatenation, DocumentLengths, LengthBin, PackStats};
pub use trace::{DocumentsFile, DocumentsWriter, Origin, RowsFile, Trace};
pub use trainer::DatasetTrainer;

#[cfg(test)]
mod tests;
