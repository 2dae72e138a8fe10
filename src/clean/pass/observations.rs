//! What a pass notes about its steps, beside the outcome of each document.

use serde::{Deserialize, Serialize};

use super::Batch;
use crate::clean::gibberish::Specimens;
use crate::clean::{Change, Page, Step, StepTally};
use crate::expression::MissingFields;

/// `tallies` and `missing_fields` have an item for every step of the job, not only of this pass.
#[derive(Serialize, Deserialize)]
pub struct Observations {
    pub tallies: Vec<StepTally>,
    pub missing_fields: Vec<MissingFields>,
    pub specimens: Specimens,
    /// Holds examples of changed texts, for a preview.
    pub changes: Vec<Change>,
    /// Holds examples of changed metadata, for a preview.
    pub annotations: Vec<Change>,
}

impl Observations {
    pub fn new(steps: &[Step]) -> Self {
        Self {
            tallies: StepTally::for_steps(steps),
            missing_fields: Step::missing_fields(steps),
            specimens: Specimens::default(),
            changes: Vec::new(),
            annotations: Vec::new(),
        }
    }

    /// Returns the documents that meet the `when` of the step at `index`. It looks for the step's
    /// fields in the skipped documents too.
    pub(super) fn admit<'a>(
        &mut self,
        step: &Step,
        index: usize,
        batch: &'a Batch,
    ) -> Vec<Page<'a>> {
        let missing = &mut self.missing_fields[index];
        let mut admitted = Vec::with_capacity(batch.originals.len());
        for page in batch.pages() {
            if !missing.is_empty() {
                missing.observe(&page.row);
            }
            match step.options().admits(&page.row) {
                true => admitted.push(page),
                false => {
                    self.tallies[index].skipped += 1;
                    page.row.count_wrong_types(&mut self.tallies[index].wrong_types);
                }
            }
        }
        admitted
    }

    pub(super) fn count_wrong_types(&mut self, index: usize, pages: &[Page]) {
        let counts = &mut self.tallies[index].wrong_types;
        pages.iter().for_each(|page| page.row.count_wrong_types(counts));
    }

    pub fn add(&mut self, other: Self) {
        self.tallies.iter_mut().zip(&other.tallies).for_each(|(sum, tally)| sum.add(tally));
        for (sum, missing) in self.missing_fields.iter_mut().zip(&other.missing_fields) {
            sum.merge(missing);
        }
        self.specimens.merge(&other.specimens);
        self.changes.extend(other.changes);
        self.annotations.extend(other.annotations);
    }
}
