//! How a change to a document is shown.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Entry, MAX_EXCERPT_CHARS};
use crate::error::excerpt;
use crate::name::Name;

/// A document before and after a step, quoted around the first place where the step changed it.
/// For `extract`, they are the first 5,000 characters.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Change {
    pub position: u64,
    pub id: String,
    pub step: String,
    pub before: String,
    pub after: String,
}

/// A kept document whose text the job changed.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ChangedDocument {
    /// Its position in the job's input.
    pub position: u64,
    pub id: String,
    /// In a job with `corpora`, the one that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_corpus: Option<Name>,
    /// The steps that changed it, in order.
    pub steps: Vec<String>,
    pub bytes_before: u64,
    pub bytes_after: u64,
    /// Up to 200 characters around the first change. Null in a job with `pii`, whose ledger must
    /// not hold what was masked.
    pub before: Option<String>,
    /// The same place in the text that was kept.
    pub after: String,
}

impl Entry for ChangedDocument {
    const FILE_STEM: &str = "changed";
    const IS_IN_EVERY_CORPUS: bool = false;

    fn position(&self) -> u64 {
        self.position
    }
}

/// Quotes both texts from a little before the first place where they differ.
pub fn around_first_difference(old: &str, new: &str) -> [String; 2] {
    let same = old.bytes().zip(new.bytes()).take_while(|(old, new)| old == new).count();
    let start = new.floor_char_boundary(same.saturating_sub(MAX_EXCERPT_CHARS / 3));
    [old, new].map(|text| excerpt(&text[start..], MAX_EXCERPT_CHARS))
}
