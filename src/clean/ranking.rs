//! Keeps the documents that come first in each group, for `quantile` and `sample`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{GroupTally, Page, Share, Step};
use crate::corpus::{Fields, Permutation};
use crate::error::{Result, excerpt};
use crate::expression::{Expression, Number};

const MAX_LISTED_GROUPS: usize = 200;
/// A label is cut further once it has been masked, since half of an address is not recognized.
const MAX_LABEL_CHARS: usize = 4096;

/// Says how a step ranks documents, and how many it keeps.
pub struct Ranking<'a> {
    pub by: Option<&'a Expression>,
    /// Without a value to rank by, the shuffle alone decides.
    pub value: Option<(&'a Expression, Direction)>,
    pub quota: Quota,
    pub shuffle: Permutation,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    HighestFirst,
    LowestFirst,
}

/// Limits what is kept of each group.
#[derive(Clone, Copy)]
pub enum Quota {
    Share(Share),
    Documents(u64),
    Bytes(u64),
}

/// Returns the shuffle of the last of `steps`. A step that is listed again gets another.
pub fn shuffle_for(steps: &[Step], documents: u64, seed: u64) -> Permutation {
    Permutation::new(documents, seed, Step::ledger_names(steps).last().expect("there is a step"))
}

/// In sorted order, each group's counts come before its documents, so that one reading can tell
/// where the group's quota ends.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub group: [u64; 2],
    entry: Entry,
}

#[derive(Serialize, Deserialize)]
enum Entry {
    /// Counts a batch's documents that have a value. The label is the group's value.
    Count {
        documents: u64,
        label: Option<Box<str>>,
    },
    Ranked {
        key: [u64; 2],
        tie: u64,
        position: u64,
        bytes: u32,
    },
    Unranked {
        position: u64,
    },
}

impl Record {
    pub fn order(&self) -> [u64; 6] {
        let [a, b] = self.group;
        match self.entry {
            Entry::Count { documents, .. } => [a, b, 0, documents, 0, 0],
            Entry::Ranked { key: [high, low], tie, .. } => [a, b, 1, high, low, tie],
            Entry::Unranked { position } => [a, b, 2, position, 0, 0],
        }
    }
}

/// Why a document is not kept.
#[derive(Serialize, Deserialize)]
pub enum Loss {
    PastQuota { value: Option<f64>, cutoff: Option<f64> },
    NoValue,
}

impl Ranking<'_> {
    pub fn collect(
        &self,
        pages: &[Page],
        mut emit: impl FnMut(Record) -> Result<()>,
    ) -> Result<()> {
        let mut counts = BTreeMap::<[u64; 2], (u64, String)>::new();
        for page in pages {
            let label = self.by.map(|by| by.group(&page.row));
            let group =
                label.as_ref().map_or([0; 2], |json| bytemuck::cast(xxh3_128(json.as_bytes())));
            let position = page.position;
            let key = self.key(page);
            let (count, _) =
                counts.entry(group).or_insert_with(|| (0, label.unwrap_or("null".into())));
            *count += u64::from(key.is_some());
            let entry = key.map_or(Entry::Unranked { position }, |key| {
                let tie = self.shuffle.rank(position);
                Entry::Ranked { key, tie, position, bytes: page.text.len() as u32 }
            });
            emit(Record { group, entry })?;
        }
        counts.into_iter().try_for_each(|(group, (documents, json))| {
            let label = Fields::label(&json).map(|label| excerpt(&label, MAX_LABEL_CHARS).into());
            emit(Record { group, entry: Entry::Count { documents, label } })
        })
    }

    fn key(&self, page: &Page) -> Option<[u64; 2]> {
        let Some((field, _)) = self.value else { return Some([0; 2]) };
        Some(self.directed(field.quantity(&page.row)?.sort_key()))
    }

    /// Turns a number's sort key into its key in the ranking, and back.
    fn directed(&self, key: [u64; 2]) -> [u64; 2] {
        match self.value {
            Some((_, Direction::HighestFirst)) => key.map(|word| !word),
            _ => key,
        }
    }

    /// Emits the position of each document that is not kept, and returns the largest groups.
    /// `records` must be in their [`order`](Record::order).
    pub fn decide(
        &self,
        records: impl Iterator<Item = Result<Record>>,
        mut emit: impl FnMut(u64, Loss) -> Result<()>,
    ) -> Result<Vec<GroupTally>> {
        let mut tallies = Vec::<GroupTally>::new();
        let mut current = None;
        // This is what is left of the quota. It is `None` once a document has not fitted.
        let mut left = None;
        for record in records {
            let Record { group, entry } = record?;
            if current.replace(group) != Some(group) {
                if tallies.len() >= 2 * MAX_LISTED_GROUPS {
                    keep_largest(&mut tallies);
                }
                tallies.push(GroupTally { value: None, documents: 0, kept: 0, cutoff: None });
            }
            let tally = tallies.last_mut().expect("one was pushed for this group");
            match entry {
                Entry::Count { documents, label } => {
                    tally.documents += documents;
                    tally.value = label.map(String::from);
                    left = Some(match self.quota {
                        Quota::Share(share) => share.of(tally.documents),
                        Quota::Documents(most) | Quota::Bytes(most) => most,
                    });
                }
                Entry::Ranked { key, position, bytes, .. } => {
                    let value =
                        self.value.map(|_| Number::from_sort_key(self.directed(key)).to_f64());
                    let size = if matches!(self.quota, Quota::Bytes(_)) { bytes.into() } else { 1 };
                    left = left.and_then(|left| left.checked_sub(size));
                    if left.is_some() {
                        tally.kept += 1;
                        tally.cutoff = value;
                    } else {
                        emit(position, Loss::PastQuota { value, cutoff: tally.cutoff })?;
                    }
                }
                Entry::Unranked { position } => emit(position, Loss::NoValue)?,
            }
        }
        keep_largest(&mut tallies);
        Ok(tallies)
    }
}

pub fn keep_largest(groups: &mut Vec<GroupTally>) {
    groups.sort_by_cached_key(|group| (Reverse(group.documents), group.value.clone()));
    groups.truncate(MAX_LISTED_GROUPS);
}
