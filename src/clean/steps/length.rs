//! Removes documents that are too short or too long.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::step::{at_least, at_most, check_range};
use crate::clean::{DocumentStep, Page, Verdict};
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
        let chars = page.text.trim().chars().count() as f64;
        at_least("too_short", chars, self.min_chars)
            .and(at_most("too_long", chars, self.max_chars.unwrap_or(u32::MAX)))
            .into()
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
