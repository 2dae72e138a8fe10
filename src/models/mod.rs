//! Pretrained models: the client that fetches them from the Hub, and the sentence transformer.

mod bert;
mod embedder;
mod embedding_files;
mod hub;

pub use embedder::{EMBEDDING_DIMENSIONS, Embedder};
pub use embedding_files::EmbeddingFiles;
pub use hub::{Hub, HubTokenizer, MAX_FILE_BYTES};
