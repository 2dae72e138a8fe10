//! Finds the files that a path, a folder or a glob names.

mod glob;
mod roots;
mod walk;

pub use glob::Glob;
pub use roots::{Found, ImportRoots};
pub use walk::{Skip, walk};
