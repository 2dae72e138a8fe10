//! Gives a corpus back: `id`, `text`, and the metadata fields beside them.

mod fields;
mod jsonl;
mod parquet;
mod shape;

pub use self::jsonl::export_jsonl;
pub use self::parquet::export_parquet;
