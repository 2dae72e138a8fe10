//! Keeps the documents with the highest or the lowest values. `clean::ranking` has the method.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::ranking::{Direction, Quota, Ranking, shuffle_for};
use crate::clean::step::check_one_of;
use crate::clean::{Settings, Share, Step};
use crate::error::{Error, Result};
use crate::expression::{Expression, FieldExpression};

/// Keeps an exact share of the documents, by their rank. Those without a value are removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Quantile {
    /// The number or time to rank by.
    pub field: FieldExpression,
    /// The share to keep from the highest value down. It is rounded up to whole documents.
    pub keep_top: Option<Share>,
    /// The share to keep from the lowest value up, in place of `keep_top`.
    pub keep_bottom: Option<Share>,
    /// The share is kept of each value of this field.
    pub by: Option<FieldExpression>,
    /// Breaks ties.
    #[serde(default)]
    pub seed: u64,
}

impl Settings for Quantile {
    fn check(&self) -> Result<()> {
        let shares = [("keep_top", self.keep_top), ("keep_bottom", self.keep_bottom)];
        check_one_of(&shares.map(|(name, share)| (name, share.is_some())))?;
        let Some((name, _)) = shares.iter().find(|(_, share)| *share == Some(Share(0.0))) else {
            return Ok(());
        };
        Err(Error::invalid(format!("/{name}"), format!("`{name}` is 0, which keeps nothing.")))
    }

    fn needs_whole_corpus(&self) -> bool {
        true
    }

    fn expressions(&self) -> Vec<&Expression> {
        [&*self.field].into_iter().chain(self.by.as_deref()).collect()
    }
}

impl Quantile {
    /// `steps` end with this one, and the job reads this many `documents`.
    pub fn ranking(&self, steps: &[Step], documents: u64) -> Ranking<'_> {
        let direction =
            if self.keep_top.is_some() { Direction::HighestFirst } else { Direction::LowestFirst };
        Ranking {
            by: self.by.as_deref(),
            value: Some((&self.field, direction)),
            quota: Quota::Share(self.keep_top.or(self.keep_bottom).unwrap_or_default()),
            shuffle: shuffle_for(steps, documents, self.seed),
        }
    }
}
