//! Gives a format's reader the bytes of its file, decompressed and within the server's limits.

pub mod decompress;
pub mod limits;
pub mod memory;
pub mod parquet_pages;
pub mod window;
