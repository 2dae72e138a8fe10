//! Reads and writes the S3 prefixes that the operator allows.

mod bucket;
mod find;
mod location;
mod settings;

pub use bucket::Bucket;
pub use location::Location;
pub use settings::{Credentials, S3};
