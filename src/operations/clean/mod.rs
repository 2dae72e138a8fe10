//! `clean`: a new corpus of the documents that the steps keep, with a ledger of the rest.

mod stages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use stages::{ApplySteps, Compare};

use super::{Context, Outcome, TASKS};
use crate::clean::{Ledger, Preset, Step, StepTally, passes};
use crate::corpus::Corpus;
use crate::error::{Code, Error, Result};
use crate::name::Name;
use crate::store::NewObject;

const MOST_STEPS: usize = 64;

/// A preset or a list of steps. With neither, the `default` preset.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CleanSpec {
    pub preset: Option<Preset>,
    /// They run in this order. A resolved spec lists its preset's steps here.
    pub steps: Option<Vec<Step>>,
}

impl CleanSpec {
    pub(super) fn resolve(&mut self) -> Result<()> {
        match (self.preset, &self.steps) {
            (preset, None) => {
                self.preset = Some(preset.unwrap_or_default());
                self.steps = self.preset.map(Preset::steps);
            }
            // Both are allowed where they agree, so that a resolved spec can be submitted again.
            (Some(preset), Some(steps)) if preset.steps() != *steps => {
                return Err(Error::invalid(
                    "/clean/steps",
                    "These are not the preset's steps. Give `preset` or `steps`, not both.",
                ));
            }
            (_, Some(steps)) if !(1..=MOST_STEPS).contains(&steps.len()) => {
                return Err(Error::invalid(
                    "/clean/steps",
                    format!(
                        "List from 1 to {MOST_STEPS} steps, or leave `steps` out for the default preset."
                    ),
                ));
            }
            _ => {}
        }
        Ok(())
    }
}

/// `documents_in` is always `documents_out` plus what the steps removed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct CleanResult {
    pub corpus: Name,
    pub documents_in: u64,
    pub documents_out: u64,
    pub bytes_in: u64,
    pub bytes_out: u64,
    pub steps: Vec<StepTally>,
    pub seconds: f64,
}

pub(super) fn run(spec: &CleanSpec, mut context: Context) -> Result<Outcome> {
    let (name, corpus) = context.corpus()?;
    let steps = spec.steps.clone().unwrap_or_default();
    let mut tallies: Vec<_> = steps.iter().map(StepTally::new).collect();
    let mut stage = ApplySteps {
        corpus: name,
        shares: corpus.divide(TASKS),
        steps,
        range: 0..0,
        earlier: None,
        last: false,
    };
    let mut outputs = Vec::new();
    let mut ranges = passes(&stage.steps).into_iter().peekable();
    while let Some(range) = ranges.next() {
        (stage.range, stage.last) = (range, ranges.peek().is_none());
        outputs = context.stages.run(&stage)?;
        for output in &outputs {
            tallies.iter_mut().zip(&output.tallies).for_each(|(sum, tally)| sum.add(tally));
        }
        if !stage.last {
            let (fates, keys): (Vec<_>, _) =
                outputs.iter().filter_map(|output| output.handover.clone()).unzip();
            let compare =
                Compare::new(stage.steps[stage.range.end - 1].clone(), keys, &stage.shares);
            stage.earlier =
                Some(fates.into_iter().zip(context.stages.run_one(&compare)?).collect());
        }
    }

    let mut object = NewObject::create(context.stages.store)?;
    let (before, after) = (
        corpus.totals(),
        Corpus::link(&mut object, outputs.iter().flat_map(|output| &output.shards))?,
    );
    Ledger::write(&mut object, outputs.into_iter().filter_map(|output| output.ledger))?;
    context.outcome.warnings.extend(audit(&tallies, before.documents, after.documents)?);
    context.make(object, &after)?;
    context.outcome.result.clean = Some(CleanResult {
        corpus: context.output_name(),
        documents_in: before.documents,
        documents_out: after.documents,
        bytes_in: before.text_bytes,
        bytes_out: after.text_bytes,
        steps: tallies,
        seconds: context.seconds(),
    });
    Ok(context.outcome)
}

/// Checks that every document is accounted for, and warns of steps that took most of them.
fn audit(tallies: &[StepTally], documents_in: u64, documents_out: u64) -> Result<Vec<String>> {
    let (mut left, mut warnings) = (documents_in, Vec::new());
    for StepTally { step, removed, .. } in tallies {
        if *removed >= left {
            let detail = format!(
                "`{step}` removed all {left} documents that reached it. Loosen it, or leave it out."
            );
            return Err(Code::NoDocuments.error(detail).at("/clean"));
        }
        if removed * 2 > left {
            warnings.push(format!("`{step}` removed {removed} of the {left} documents that reached it. The corpus's `/removed` says why."));
        }
        left -= removed;
    }
    if left != documents_out {
        return Err(Error::internal(format!(
            "The ledger leaves {left} documents, but {documents_out} were written."
        )));
    }
    Ok(warnings)
}
