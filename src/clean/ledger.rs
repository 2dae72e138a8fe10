//! The record of what cleaning did: a tally for each step, and an entry for each removed document.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::dedup::Clusters;
use super::{DocumentRef, Step};
use crate::error::{Result, excerpt};
use crate::store::{Blob, NewObject, ObjectId, Store};

const INDEX_FILE: &str = "removed.json";
const MAX_UNMASKED_FIELDS: usize = 20;
const MAX_FIELD_CHARS: usize = 100;

/// What one step did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct StepTally {
    /// The step's name. A step that is listed again has its count after it, as in `length_2`.
    pub step: String,
    pub removed: u64,
    pub changed: u64,
    /// How many documents were removed for each reason.
    pub reasons: BTreeMap<String, u64>,
    /// The clusters of a step that deduplicates. Each is a kept document with its removed
    /// duplicates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clusters: Option<Clusters>,
    /// The metadata fields in which `pii` left personal data, each with its number of documents.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unmasked_fields: BTreeMap<String, u64>,
}

impl StepTally {
    /// Returns an empty tally for each step.
    pub fn for_steps(steps: &[Step]) -> Vec<Self> {
        let tally = |step| Self { step, ..Self::default() };
        Step::ledger_names(steps).into_iter().map(tally).collect()
    }

    pub fn add(&mut self, other: &Self) {
        self.removed += other.removed;
        self.changed += other.changed;
        for (reason, count) in &other.reasons {
            *self.reasons.entry(reason.clone()).or_default() += count;
        }
        for (field, count) in &other.unmasked_fields {
            self.count_unmasked(field, *count);
        }
    }

    /// Keeps the first names in byte order, so that the order of the documents does not matter.
    pub fn count_unmasked(&mut self, field: &str, documents: u64) {
        *self.unmasked_fields.entry(excerpt(field, MAX_FIELD_CHARS)).or_default() += documents;
        if self.unmasked_fields.len() > MAX_UNMASKED_FIELDS {
            self.unmasked_fields.pop_last();
        }
    }
}

/// A removed document, and the reason that it was removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Removal {
    /// Its position in the corpus that was cleaned.
    pub position: u64,
    pub id: String,
    pub step: String,
    pub reason: String,
    /// The value that the step measured, if its rule has a limit.
    pub value: Option<f64>,
    pub limit: Option<f64>,
    /// The copy that the step kept, or the benchmark's item.
    pub duplicate_of: Option<DocumentRef>,
    /// The Jaccard similarity to that copy, or the share of the item's n-grams that the document
    /// holds.
    pub similarity: Option<f64>,
    /// The first 200 characters, as the step saw them. In a job with `pii`, they have its
    /// placeholders.
    pub excerpt: String,
}

/// A JSONL file of removals, in order of position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LedgerFile {
    pub blob: Blob,
    pub last_position: u64,
}

/// Selects the removals to list. A field that is `None` matches every removal.
#[derive(Default)]
pub struct LedgerFilter {
    pub from_position: u64,
    pub id: Option<String>,
    pub step: Option<String>,
    pub reason: Option<String>,
}

impl LedgerFilter {
    fn matches(&self, removal: &Removal) -> bool {
        let fields =
            [(&self.id, &removal.id), (&self.step, &removal.step), (&self.reason, &removal.reason)];
        removal.position >= self.from_position
            && fields
                .into_iter()
                .all(|(wanted, value)| wanted.as_ref().is_none_or(|wanted| wanted == value))
    }
}

/// The removals that a cleaned corpus carries with it.
pub struct Ledger(pub Vec<LedgerFile>);

impl Ledger {
    pub fn write(object: &mut NewObject, files: impl Iterator<Item = LedgerFile>) -> Result<()> {
        let link = |(index, file): (usize, LedgerFile)| {
            Ok(LedgerFile {
                blob: object.link(&format!("removed-{index:06}.jsonl"), &file.blob)?,
                ..file
            })
        };
        let files = files.enumerate().map(link).collect::<Result<Vec<_>>>()?;
        object.write_json(INDEX_FILE, &files).map(drop)
    }

    pub fn open(store: &Store, object: &ObjectId) -> Result<Self> {
        let files: Vec<LedgerFile> = store.read_json(&object.path(INDEX_FILE))?;
        Ok(Self(
            files
                .into_iter()
                .map(|file| LedgerFile { blob: file.blob.within(object), ..file })
                .collect(),
        ))
    }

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
        let mut removals = self.removals(store, 0).take(200_000);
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

    /// Returns the first `limit` removals that match.
    pub fn find(&self, store: &Store, filter: &LedgerFilter, limit: usize) -> Result<Vec<Removal>> {
        self.removals(store, filter.from_position)
            .filter_ok(|removal| filter.matches(removal))
            .take(limit)
            .collect()
    }

    /// Reads the removals in order, from the first file that reaches `position`.
    fn removals(&self, store: &Store, position: u64) -> impl Iterator<Item = Result<Removal>> {
        let files = self.0.iter().filter(move |file| file.last_position >= position);
        let lines = files
            .map(|file| file.blob.open(store).map(|file| BufReader::new(file).lines()))
            .flatten_ok();
        lines.map(|line| Ok(serde_json::from_str(&line??)?))
    }
}
