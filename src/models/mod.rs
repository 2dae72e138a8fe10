//! The fastText, BERT and model2vec models, and the client that fetches them from the Hub.

mod bert;
mod device;
mod embedding;
pub mod fasttext;
mod hub;
mod hub_model;
mod model;
mod truncation;
mod unpack;
mod weights;

pub use device::Device;
pub use embedding::{EMBEDDING_DIMENSIONS, Embedder, EmbeddingFiles, EmbeddingModel, normalize};
pub use hub::{Hub, HubTokenizer, MAX_FILE_BYTES};
pub use model::{FASTTEXT_FILE, FOLDER_FILES, INFO_FILE, Model, ModelInfo, best};
pub use unpack::{MAX_MODEL_BYTES, model_too_large, unpack};

/// Maps a model's file, with all of its pages at once.
fn map(path: &std::path::Path) -> std::io::Result<memmap2::Mmap> {
    let file = std::fs::File::open(path)?;
    // SAFETY: A model's files are never changed once they are written, and a deleted one stays
    // mapped.
    unsafe { memmap2::MmapOptions::new().populate().map(&file) }
}
