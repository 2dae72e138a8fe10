//! The format version, and the id that ties a data directory to its database.

use serde::{Deserialize, Serialize};

use super::Store;
use crate::error::{Code, Result};

/// Of the data directory and the database together. Raise it whenever an older build would misread either.
pub const FORMAT_VERSION: i64 = 1;

const FILE: &str = "format.json";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Identity {
    pub format_version: i64,
    #[serde(default)]
    pub id: String,
}

impl Identity {
    /// Refuses what a newer build wrote. `place` is what holds this identity.
    pub fn check(self, place: &str) -> Result<Self> {
        if self.format_version <= FORMAT_VERSION {
            return Ok(self);
        }
        Err(Code::InvalidRequest.error(format!(
            "The {place} has format version {}, and this build reads up to {FORMAT_VERSION}. Run the newer corpusmill that wrote it.",
            self.format_version
        )))
    }
}

impl Store {
    /// `None` until a server has used the directory.
    pub fn identity(&self) -> Result<Option<Identity>> {
        let read = || self.read_json::<Identity>(FILE)?.check("data directory");
        self.path(FILE).try_exists()?.then(read).transpose()
    }

    /// The directory's identity, which is made if it has none.
    pub fn take_identity(&self) -> Result<Identity> {
        let new = Identity { format_version: FORMAT_VERSION, id: uuid::Uuid::now_v7().to_string() };
        self.create_once(FILE, &serde_json::to_vec(&new)?)?;
        self.sync("")?;
        self.read_json(FILE)
    }
}
