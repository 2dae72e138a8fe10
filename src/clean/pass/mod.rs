//! Runs steps over documents.
//!
//! Steps that judge documents by themselves share one pass over the corpus. A step that needs the
//! whole corpus collects what it needs at the end of that pass, and its decisions open the next.
//! Between passes only each document's outcome is written, so unchanged text is copied once.

mod batch;
mod observations;
mod recorder;
mod slice;

use std::ops::Range;

use itertools::Itertools;

pub use batch::{Batch, Outcome};
pub use observations::Observations;
pub use recorder::Recorder;
pub use slice::CleanedSlice;

use super::{Judge, Models, Page, Step, StepContext};
use crate::error::Result;

/// Returns the steps that each pass judges by themselves, and the step that needs the whole corpus
/// after every pass but the last.
pub fn passes(steps: &[Step]) -> Vec<(Range<usize>, Option<usize>)> {
    let ends = steps.iter().positions(|step| step.settings().needs_whole_corpus());
    let pass = |start: &mut usize, next: Option<usize>| {
        let end = next.unwrap_or(steps.len());
        Some((std::mem::replace(start, end + 1)..end, next))
    };
    ends.map(Some).chain([None]).scan(0, pass).collect()
}

/// One task's part of a pass.
pub struct Pass<'a> {
    steps: &'a [Step],
    /// Holds the index of each step that runs, and its judge.
    judges: Vec<(usize, Judge<'a>)>,
    pub recorder: Recorder<'a>,
}

impl<'a> Pass<'a> {
    /// Prepares the steps in `range`, which must be one that [`passes`] gave. The job reads this
    /// many `documents`.
    pub fn new(steps: &'a [Step], range: Range<usize>, models: &'a Models, documents: u64) -> Self {
        let judge = |index: usize| {
            (index, steps[index].settings().judge(StepContext { steps, index, models, documents }))
        };
        Self { steps, judges: range.map(judge).collect(), recorder: Recorder::new(steps) }
    }

    /// Has the pass begin with the judge that applies the decisions of the step at `index`.
    pub fn begin_with(&mut self, index: usize, judge: Judge<'a>) {
        self.judges.insert(0, (index, judge));
    }

    /// Runs the pass's steps, and updates the batch's outcomes.
    pub fn run(&mut self, batch: &mut Batch) -> Result<()> {
        for (index, judge) in &mut self.judges {
            let step = &self.steps[*index];
            let observations = &mut self.recorder.observations;
            // A step that needs the whole corpus has seen these documents while it collected.
            let pages = match step.settings().needs_whole_corpus() {
                true => batch.pages().filter(|page| step.options().admits(&page.row)).collect(),
                false => observations.admit(step, *index, batch),
            };
            let verdicts = judge(&pages, &mut observations.tallies[*index])?;
            if !step.settings().needs_whole_corpus() {
                observations.count_wrong_types(*index, &pages);
            }
            let positions: Vec<_> = pages.into_iter().map(|page| page.position).collect();
            for (position, verdict) in positions.into_iter().zip_eq(verdicts) {
                self.recorder.carry_out(
                    *index,
                    verdict,
                    batch,
                    (position - batch.start) as usize,
                )?;
            }
        }
        Ok(())
    }

    /// Shows `collect` the documents that reach the step at `index`, which follows this pass.
    pub fn collect(
        &mut self,
        index: usize,
        batch: &Batch,
        collect: impl FnOnce(&[Page]) -> Result<()>,
    ) -> Result<()> {
        let observations = &mut self.recorder.observations;
        let pages = observations.admit(&self.steps[index], index, batch);
        collect(&pages)?;
        observations.count_wrong_types(index, &pages);
        Ok(())
    }
}
