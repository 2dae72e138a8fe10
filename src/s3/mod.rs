//! Reads and writes the S3 prefixes that the operator allows.

mod bucket;
mod client;
mod find;
mod location;
mod settings;
mod transport;

pub use bucket::Bucket;
pub use settings::{Connection, Credentials, Prefix, Remote, S3};
