//! Removes documents that are too short or too long.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::rules::{at_least, at_most};
use crate::clean::step::check_range;
use crate::clean::{DocumentStep, Page, Rejection, Verdict};
use crate::error::Result;

/// Removes documents by their length in code points, not counting whitespace at either end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Length {
    pub min_chars: u32,
    pub max_chars: Option<u32>,
}

impl Default for Length {
    fn default() -> Self {
        Self { min_chars: 1, max_chars: None }
    }
}

impl DocumentStep for Length {
    fn check_settings(&self) -> Result<()> {
        check_range("chars", self.min_chars, self.max_chars.unwrap_or(u32::MAX))
    }

    fn apply(&self, page: &Page) -> Verdict {
        self.rules(page.text).into()
    }
}

impl Length {
    pub fn rules(&self, text: &str) -> Result<(), Rejection> {
        let chars = text.trim().chars().count() as f64;
        at_least("too_short", chars, self.min_chars)?;
        at_most("too_long", chars, self.max_chars.unwrap_or(u32::MAX))
    }
}

#[cfg(test)]
mod tests {
    use crate::clean::tests::assert_removes;

    #[test]
    fn whitespace_alone_is_too_short() {
        assert_removes("length", &[(" \n".into(), "too_short")]);
    }
}
