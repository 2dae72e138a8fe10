//! The named corpora, tokenizers and datasets, and the changes that a request makes to them
//! without a job.
//!
//! Each change checks a name and uses it in one write transaction. A caller must run a change to
//! its end, since files are moved before the commit and removed after it.

mod corpus_files;
mod resources;
mod tokenizers;

pub use corpus_files::Upload;
pub use resources::{Added, Catalog};
pub use tokenizers::ImportedTokenizer;
