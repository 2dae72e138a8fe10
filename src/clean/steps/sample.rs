//! Keeps the start of a seeded shuffle, so that a larger sample holds a smaller one.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::ranking::{Quota, Ranking, shuffle_for};
use crate::clean::step::check_one_of;
use crate::clean::{Judge, Rejection, Settings, Share, Step, StepContext, Verdict, page_by_page};
use crate::error::{Error, Result};
use crate::expression::{Expression, FieldExpression};

/// Keeps a random sample. Give one of `fraction`, `documents` and `bytes`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sample {
    pub fraction: Option<Share>,
    pub documents: Option<u64>,
    /// The most text to keep. The sample ends before the first document that does not fit.
    pub bytes: Option<u64>,
    /// Each value of this field gets a sample of that size.
    pub by: Option<FieldExpression>,
    pub seed: u64,
}

impl Settings for Sample {
    fn check(&self) -> Result<()> {
        let sizes = [
            ("fraction", self.fraction.map(|fraction| fraction.of(1))),
            ("documents", self.documents),
            ("bytes", self.bytes),
        ];
        check_one_of(&sizes.map(|(name, size)| (name, size.is_some())))?;
        let Some((name, _)) = sizes.iter().find(|(_, size)| *size == Some(0)) else {
            return Ok(());
        };
        Err(Error::invalid(format!("/{name}"), format!("`{name}` is 0, which keeps nothing.")))
    }

    /// A fraction of the job's input is known in advance, and so costs no scan.
    fn needs_whole_corpus(&self) -> bool {
        self.fraction.is_none() || self.by.is_some()
    }

    fn judge<'a>(&'a self, StepContext { steps, index, documents, .. }: StepContext) -> Judge<'a> {
        let shuffle = shuffle_for(&steps[..=index], documents, self.seed);
        let kept = self.fraction.unwrap_or_default().of(documents);
        page_by_page(move |page| match shuffle.rank(page.position) < kept {
            true => Ok(Verdict::Keep),
            false => Ok(Verdict::Remove(Rejection::new(Self::REASON))),
        })
    }

    fn expressions(&self) -> Vec<&Expression> {
        Vec::from_iter(self.by.as_deref())
    }
}

impl Sample {
    pub const REASON: &str = "not_sampled";

    /// `steps` end with this one, and the job reads this many `documents`.
    pub fn ranking(&self, steps: &[Step], documents: u64) -> Ranking<'_> {
        let quota = self.documents.map(Quota::Documents).or(self.bytes.map(Quota::Bytes));
        Ranking {
            by: self.by.as_deref(),
            value: None,
            quota: quota.unwrap_or(Quota::Share(self.fraction.unwrap_or_default())),
            shuffle: shuffle_for(steps, documents, self.seed),
        }
    }
}
