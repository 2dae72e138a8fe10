//! The data directory: immutable objects under `objects/`, unfinished work under `jobs/`, and each
//! server's temporary files under `staging/`.
//!
//! Every path that is stored is relative to the root, so the directory can be moved, and no path
//! holds a name that a caller chose.

mod blob;
mod digest;
mod directory;
mod file_system;
mod identity;
mod object;
mod object_id;

pub use blob::{Blob, BlobReader, BlobWriter};
pub use digest::{Digesting, FileEntry, Verifier, sha256};
pub use directory::{Scratch, Store, damaged};
pub use file_system::{is_unsupported, network_file_system, take_lock};
pub use identity::{FORMAT_VERSION, Identity};
pub use object::NewObject;
pub use object_id::ObjectId;
