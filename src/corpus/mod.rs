//! Documents: reading them from files, storing them in shards, and giving them back.

mod address;
mod bundle;
mod document;
mod export;
mod find;
mod fingerprint;
mod index;
mod meta;
mod nested_samples;
mod origins;
mod permutation;
pub mod read;
mod sample;
mod shard;
mod spread;

pub use address::parse_address;
pub use bundle::{BundleIndex, erase_from_bundle, link_bundle};
pub use document::{Document, MAX_DOCUMENT_BYTES};
pub use export::{
    Shape, escape_line_separators, export_jsonl, export_parquet, jsonl_export_memory,
    metadata_shape, parquet_export_memory, write_parquet,
};
pub use find::{Found, Glob, ImportRoots, Skip, walk};
pub use fingerprint::Fingerprint;
pub use index::Corpus;
pub use meta::{Fields, MAX_FIELD_DEPTH, quoted};
pub use nested_samples::NestedSamples;
pub use origins::{Concatenation, Origins};
pub use permutation::Permutation;
pub use sample::{Sample, is_held_out};
pub use shard::{
    CompressedFrame, DocumentReader, Documents, SHARD_BYTES, Shard, ShardBuffer, ShardBuilder,
    SignatureFiles, SignatureWriter, Totals,
};
