//! The format version, and the id that ties a data directory to its database.

use serde::{Deserialize, Serialize};

use crate::error::{Code, Result};

/// Versions the data directory and the database together. Raise it whenever an older build would
/// misread either.
pub const FORMAT_VERSION: i64 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub format_version: i64,
    #[serde(default)]
    pub id: String,
}

impl Identity {
    /// Refuses what a newer build wrote. `place` tells the user where this identity was found.
    pub fn check(self, place: &str) -> Result<Self> {
        if self.format_version <= FORMAT_VERSION {
            return Ok(self);
        }
        Err(Code::InvalidRequest.error(format!(
            "The {place} has format version {}, and this build reads up to {FORMAT_VERSION}. \
             Run the newer corpusmill that wrote it.",
            self.format_version
        )))
    }
}
