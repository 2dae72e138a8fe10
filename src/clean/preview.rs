//! Shows what steps would do to a sample, in memory.

use itertools::Itertools;
use serde::Serialize;
use utoipa::ToSchema;

use super::{Change, Fate, Pipeline, Removal, StepTally};
use crate::corpus::OwnedDocument;
use crate::error::Result;

/// How many examples there are of each step's changes, and of each reason for removal.
const EXAMPLES: usize = 5;

#[derive(Serialize, ToSchema)]
pub struct Preview {
    /// The size of the sample.
    pub documents_in: u64,
    pub documents_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    /// Duplicates are found only within the sample, so a whole run removes more of them.
    pub steps: Vec<StepTally>,
    /// Up to five for each step.
    pub changed: Vec<Change>,
    /// Up to five for each step and reason.
    pub removed: Vec<Removal>,
}

/// `sample` is in order of position.
pub fn preview(pipeline: &Pipeline, sample: &[OwnedDocument]) -> Result<Preview> {
    let (mut fates, mut duplicates) = (vec![Fate::default(); sample.len()], Vec::new());
    let (mut steps, mut changed) = (pipeline.pass(0..0, Vec::new()).tallies, Vec::new());
    for range in pipeline.passes() {
        let mut pass = pipeline.pass(range.clone(), std::mem::take(&mut duplicates));
        pass.examples_wanted = EXAMPLES as u64;
        let keys = sample
            .iter()
            .zip(&mut fates)
            .map(|(document, fate)| pass.run(document.position, document.borrow(), fate));
        let keys: Vec<_> = keys.flatten_ok().collect::<Result<_>>()?;
        if !keys.is_empty() {
            duplicates = pipeline.duplicates(range.end - 1, &|visit| {
                keys.iter().cloned().for_each(visit);
                Ok(())
            })?;
        }
        steps.iter_mut().zip(&pass.tallies).for_each(|(sum, tally)| sum.add(tally));
        changed.extend(pass.changes);
    }

    let kept: Vec<_> = sample
        .iter()
        .zip(&fates)
        .filter_map(|(document, fate)| Some(fate.of(document.borrow())?.text.len() as u64))
        .collect();
    let by_reason = fates
        .into_iter()
        .filter_map(|fate| fate.removal)
        .into_group_map_by(|removal| (removal.step.clone(), removal.reason.clone()));
    let removed = by_reason
        .into_values()
        .flat_map(|removals| removals.into_iter().take(EXAMPLES))
        .map(|removal| *removal);
    Ok(Preview {
        documents_in: sample.len() as u64,
        documents_out: kept.len() as u64,
        bytes_in: sample.iter().map(|document| document.text.len() as u64).sum(),
        bytes_out: kept.iter().sum(),
        steps,
        changed,
        removed: removed.sorted_by_key(|removal| removal.position).collect(),
    })
}
