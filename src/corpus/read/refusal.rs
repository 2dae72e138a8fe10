//! The errors with which a whole file is refused.

use crate::error::{Code, Error, excerpt};

pub fn refusal(cause: impl std::fmt::Display) -> Error {
    Code::UnreadableFile.error(cause)
}

pub fn damaged(cause: impl std::fmt::Display) -> Error {
    refusal(format!("It is damaged or cut short: {}.", excerpt(&cause.to_string(), 300)))
}

/// Blames the file for an error in reading it, unless the error already has a code.
pub fn unreadable(error: std::io::Error) -> Error {
    error.downcast().unwrap_or_else(damaged)
}
