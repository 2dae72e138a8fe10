//! The labels by which callers find their jobs again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::error::{Error, Result, excerpt};

const MAX_KEY_CHARS: usize = 128;
const MAX_VALUE_CHARS: usize = 256;
/// Either of these ends the key in a query, so no key may hold one.
const SEPARATORS: [char; 2] = ['=', ':'];

/// Up to 64 pairs of strings, which mean nothing to the service.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Labels(pub BTreeMap<String, String>);

impl Labels {
    pub const MAX: usize = 64;

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn check(&self) -> Result<()> {
        let invalid = |detail| Err(Error::invalid("/labels", detail));
        if self.0.len() > Self::MAX {
            return invalid(format!("A job takes at most {} labels.", Self::MAX));
        }
        let fits =
            |text: &str, max| text.chars().count() <= max && !text.contains(char::is_control);
        for (key, value) in &self.0 {
            let label = excerpt(key, MAX_KEY_CHARS);
            if key.is_empty() || key.contains(SEPARATORS) || !fits(key, MAX_KEY_CHARS) {
                return invalid(format!(
                    "The label `{label}` needs a key of 1 to {MAX_KEY_CHARS} characters, without \
                     `=`, `:` or control characters."
                ));
            } else if !fits(value, MAX_VALUE_CHARS) {
                return invalid(format!(
                    "The label `{label}` needs a value of at most {MAX_VALUE_CHARS} characters, \
                     without control characters."
                ));
            }
        }
        Ok(())
    }

    /// Returns each label as `key=value`.
    pub fn pairs(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(key, value)| format!("{key}={value}"))
    }

    /// Returns all that a query may ask for to find these labels.
    pub fn terms(&self) -> impl Iterator<Item = String> {
        self.0.keys().cloned().chain(self.pairs())
    }

    /// Returns the term for a query's `label`.
    pub fn term(label: &str) -> String {
        label.replacen(SEPARATORS, "=", 1)
    }
}
