//! Packs documents' tokens into rows of a fixed length, and writes the rows for a trainer.

pub mod arrow;
mod best_fit;
mod layout;
mod manifest;
mod rows;

pub use layout::{Concatenation, Layout, PackStats, Piece, Strategy};
pub use manifest::{
    DataFile, LINEAGE_FILE, MANIFEST_FILE, Manifest, Split, SplitFiles, TOKENIZER_FOLDER,
};
pub use rows::{RowBatch, RowShape, TokenFiles};

#[cfg(test)]
mod tests;
