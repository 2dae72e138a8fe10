//! Sorts documents into groups by a metadata field.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::tally::Tally;
use crate::corpus::{Document, Fields};
use crate::error::{Error, Result, excerpt};

/// Documents that lack the field go in this group.
pub const MISSING_GROUP: &str = "(missing)";
/// Each group becomes a row for each tokenizer, so a field such as a URL is refused.
pub const MAX_GROUPS: usize = 1000;

pub fn group_of(document: Document, field: &str) -> Result<String> {
    let label = Fields::parse(document.meta)?.take(field).and_then(|value| Fields::label(&value));
    Ok(label.map_or(MISSING_GROUP.into(), |label| excerpt(&label, 500)))
}

/// Groups the texts of `documents` by their value of `field`. With no field, all are in the group
/// named `whole`.
pub fn group_documents<'a>(
    documents: impl Iterator<Item = Document<'a>>,
    field: Option<&str>,
    whole: &str,
) -> Result<BTreeMap<String, Vec<&'a str>>> {
    let Some(field) = field else {
        return Ok(BTreeMap::from([(
            whole.into(),
            documents.map(|document| document.text).collect(),
        )]));
    };
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for document in documents {
        groups.entry(group_of(document, field)?).or_default().push(document.text);
    }
    check_group_count(groups.len())?;
    Ok(groups)
}

/// Holds, for each group, a tally for each tokenizer.
#[derive(Default, Serialize, Deserialize)]
pub struct GroupTallies(pub(super) BTreeMap<String, Vec<Tally>>);

impl GroupTallies {
    pub fn add(&mut self, group: String, tallies: &[Tally]) -> Result<()> {
        let sums = self.0.entry(group).or_insert_with(|| vec![Tally::default(); tallies.len()]);
        sums.iter_mut().zip(tallies).for_each(|(sum, tally)| sum.add(tally));
        check_group_count(self.0.len())
    }

    pub fn merge(&mut self, other: Self) -> Result<()> {
        other.0.into_iter().try_for_each(|(group, tallies)| self.add(group, &tallies))
    }
}

fn check_group_count(groups: usize) -> Result<()> {
    if groups > MAX_GROUPS {
        let detail =
            format!("The `group_by` field has over {MAX_GROUPS} values. Group by one with fewer.");
        return Err(Error::invalid("/evaluate/group_by", detail));
    }
    Ok(())
}
