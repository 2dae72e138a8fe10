//! The HTTP plumbing that belongs to no one resource.

pub mod access;
pub mod admission;
pub mod capacity;
pub mod download;
pub mod extract;
pub mod html;
mod linger;
pub mod listen;
pub mod memory;
pub mod paging;
pub mod problem;
pub mod stream;
