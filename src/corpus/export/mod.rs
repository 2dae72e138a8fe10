//! Exports a corpus as records of `id`, `text` and the metadata fields.

mod fields;
mod jsonl;
mod parquet;
mod shape;

pub use self::jsonl::{escape_line_separators, export_jsonl, jsonl_export_memory};
pub use self::parquet::{export_parquet, metadata_shape, parquet_export_memory, write_parquet};
pub use self::shape::Shape;
