//! Deletes the lines that many documents hold. `clean::repetition::lines` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::repetition::lines::LineUnit;
use crate::clean::{Against, Settings};
use crate::error::{Result, check_within};

/// Caps `max_count`, since a line's occurrences are held in memory until it passes that count.
const MAX_COUNT: u64 = 1_000_000;

/// Deletes each line, or paragraph, that more than `max_count` documents hold.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LineDedup {
    pub unit: LineUnit,
    pub max_count: u64,
    /// A line with fewer characters stays.
    pub min_chars: u32,
    /// Whether the first occurrence stays.
    pub keep_first: bool,
    /// The documents of these other corpora count too, and come first. They are not changed.
    pub against: Option<Against>,
}

impl Default for LineDedup {
    fn default() -> Self {
        Self { unit: LineUnit::Line, max_count: 6, min_chars: 1, keep_first: true, against: None }
    }
}

impl Settings for LineDedup {
    fn check(&self) -> Result<()> {
        check_within("max_count", self.max_count, 1..=MAX_COUNT)
    }

    fn needs_whole_corpus(&self) -> bool {
        true
    }

    fn against(&self) -> Option<&Against> {
        self.against.as_ref()
    }
}
