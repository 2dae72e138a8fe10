//! Exports a corpus as records of `id`, `text` and the metadata fields.

mod fields;
mod jsonl;
mod parquet;
mod shape;

pub use self::jsonl::export_jsonl;
pub use self::parquet::export_parquet;
