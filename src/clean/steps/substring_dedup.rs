//! Deletes the passages that have occurred before. `clean::repetition::passages` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::{Against, Settings};
use crate::error::{Result, check_within};

/// Deletes the later occurrences of every passage of `min_bytes`, and keeps the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SubstringDedup {
    pub min_bytes: u32,
    /// Also delete the passages that these other corpora hold. They are not changed.
    pub against: Option<Against>,
}

impl Default for SubstringDedup {
    fn default() -> Self {
        Self { min_bytes: 500, against: None }
    }
}

impl Settings for SubstringDedup {
    fn check(&self) -> Result<()> {
        check_within("min_bytes", self.min_bytes, 16..=100_000)
    }

    fn needs_whole_corpus(&self) -> bool {
        true
    }

    fn against(&self) -> Option<&Against> {
        self.against.as_ref()
    }
}
