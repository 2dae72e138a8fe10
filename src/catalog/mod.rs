//! The named corpora, tokenizers, datasets and models, and the changes that a request makes to
//! them without a job.
//!
//! Each change checks a name and uses it in one write transaction. A caller must run a change to
//! its end, since files are moved before the commit and removed after it.

mod corpus_files;
mod models;
mod resources;
mod tokenizers;

pub use corpus_files::Upload;
pub use models::StagedModel;
pub use resources::{Added, Catalog};
pub use tokenizers::ImportedTokenizer;
