//! Packs documents' tokens into rows of a fixed length, and writes the rows for a trainer.

mod best_fit;
mod card;
mod formats;
mod layout;
mod manifest;
mod rows;
mod stats;

pub use card::{CARD_FILE, card};
pub use formats::{DatasetFormat, Out, Row, Rows, StoredType};
pub use layout::{Layout, Piece, Strategy};
pub use manifest::{
    LINEAGE_FILE, MANIFEST_FILE, Manifest, Part, Split, SplitFiles, TOKENIZER_FOLDER,
};
pub use rows::{RowBatch, RowShape, TokenFiles};
pub use stats::{Concatenation, DocumentLengths, LengthBin, PackStats};

#[cfg(test)]
mod tests;
