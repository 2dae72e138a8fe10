//! The ledger's entry for a removed document.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{DocumentRef, Entry, Ledger, StepTally};
use crate::error::Result;
use crate::name::Name;
use crate::store::Store;

/// A removed document, and the reason that it was removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Removal {
    /// Its position in the job's input.
    pub position: u64,
    pub id: String,
    /// In a job with `corpora`, the one that it came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source_corpus: Option<Name>,
    pub step: String,
    pub reason: String,
    /// The value that the step measured, if its rule has a limit.
    pub value: Option<f64>,
    pub limit: Option<f64>,
    /// The copy that the step kept, or the benchmark's item.
    pub duplicate_of: Option<DocumentRef>,
    /// The Jaccard similarity or the cosine to that copy, or the share of the item's n-grams that
    /// the document holds.
    pub similarity: Option<f64>,
    /// The entry of `url_filter`'s list, or the word, that the document's address matched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub matched: Option<String>,
    /// The first 200 characters, as the step saw them. In a job with `pii`, they have its
    /// placeholders.
    pub excerpt: String,
}

impl Entry for Removal {
    const FILE_STEM: &str = "removed";
    const IS_IN_EVERY_CORPUS: bool = true;

    fn position(&self) -> u64 {
        self.position
    }
}

impl Ledger<Removal> {
    /// Returns the first `each` removals for every step and reason in `steps`, among the first
    /// 200,000.
    pub fn examples(&self, store: &Store, steps: &[StepTally], each: u64) -> Result<Vec<Removal>> {
        let mut wanted = BTreeMap::<_, u64>::new();
        for StepTally { step, reasons, .. } in steps {
            for (reason, count) in reasons {
                // In a ledger of format version 1, a step that is listed twice has one name.
                let so_far = wanted.entry((step.clone(), reason.clone())).or_default();
                *so_far = each.min(*so_far + count);
            }
        }
        let mut found = Vec::new();
        let all = wanted.values().sum::<u64>() as usize;
        let mut removals = self.entries(store, 0).take(200_000);
        while found.len() < all
            && let Some(removal) = removals.next().transpose()?
        {
            if let Some(count @ 1..) =
                wanted.get_mut(&(removal.step.clone(), removal.reason.clone()))
            {
                *count -= 1;
                found.push(removal);
            }
        }
        Ok(found)
    }
}
