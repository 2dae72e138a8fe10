//! What the steps that remove duplicates have in common.

mod against;
mod findings;
mod kept_signatures;
mod signing;

pub use against::CollectAgainst;
pub use findings::{Findings, FindingsWriter};
pub use kept_signatures::{FilterKeys, LookUpKeys};
pub use signing::{Sign, Signing};

use self::findings::Finding;
use super::{Decisions, Plan};
use crate::clean::dedup::{Keep, Rank};
use crate::clean::{FieldName, Judge, Page, Rejection, Step, Verdict};
use crate::error::Result;

/// Says how a document counts in its cluster.
pub struct Clustering<'a> {
    plan: &'a Plan,
    keep: &'a Keep,
    /// Holds the step's `count_field`, if an earlier step has written its own counts there.
    earlier_counts: Option<&'a FieldName>,
}

fn count_field(step: &Step) -> Option<&FieldName> {
    match step {
        Step::ExactDedup(step) => step.count_field.as_ref(),
        Step::NearDedup(step) => step.count_field.as_ref(),
        Step::SemanticDedup(step) => step.count_field.as_ref(),
        _ => None,
    }
}

impl<'a> Clustering<'a> {
    pub fn new(plan: &'a Plan, keep: &'a Keep) -> Self {
        let earlier_counts = count_field(plan.step()).filter(|field| {
            plan.steps[..plan.index()].iter().any(|step| count_field(step) == Some(field))
        });
        Self { plan, keep, earlier_counts }
    }

    pub fn rank(&self, page: &Page, number: u64) -> Rank {
        if number < self.plan.first_own { Rank::default() } else { self.keep.rank(page) }
    }

    /// Returns how many of the job's documents this one stands for.
    pub fn weight(&self, page: &Page) -> u64 {
        let count = |field: &FieldName| {
            let count = page.row.get(field.as_str())?.as_number()?.to_integer()?;
            u32::try_from(count).ok()
        };
        self.earlier_counts.and_then(count).unwrap_or(1).into()
    }

    /// Removes the duplicates for `reason`, and gives each kept document its count.
    pub fn apply(self, reason: &'static str, decisions: Decisions<'a>) -> Result<Judge<'a>> {
        let field = count_field(self.plan.step());
        decisions.judge(move |page, findings| {
            let mut copies = 0;
            for finding in findings {
                match finding {
                    Finding::Copies(weight) => copies += weight,
                    Finding::DuplicateOf { number, id, similarity } => {
                        let original = self.plan.document_ref(number, id);
                        return Verdict::Remove(Rejection::duplicate(reason, original, similarity));
                    }
                }
            }
            field.map_or(Verdict::Keep, |field| {
                let size = self.weight(page) + copies;
                Verdict::annotate(page, |fields| fields.set(field.as_str(), size.to_string()))
            })
        })
    }
}
