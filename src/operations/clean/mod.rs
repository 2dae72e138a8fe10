//! `clean`: a new corpus of the documents that the steps keep, with a ledger of the rest.

mod audit;
mod gibberish;
mod stages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use gibberish::{Fit, Project};
pub(super) use stages::{ApplySteps, Compare};

use self::audit::{audit_corpus, audit_files};
use self::gibberish::ModelFiles;
use super::{Context, Outcome, TASKS};
use crate::clean::gibberish::{Point, Specimens};
use crate::clean::{Ledger, Models, Pipeline, Preset, Step, StepTally};
use crate::corpus::Corpus;
use crate::error::{Error, Result};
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
    /// The steps of a resolved spec.
    pub fn steps(&self) -> &[Step] {
        self.steps.as_deref().unwrap_or_default()
    }

    /// Checks the steps, and fills in those of the preset.
    pub fn resolve(&mut self) -> Result<()> {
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
        let check = |(index, step): (usize, &Step)| {
            step.settings()
                .check()
                .map_err(|error| error.within(&format!("/clean/steps/{index}/{}", step.name())))
        };
        self.steps().iter().enumerate().try_for_each(check)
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
    /// With `gibberish` by `embedding`, a sample of what it flagged and kept, to plot.
    pub projection: Option<Vec<Point>>,
    pub seconds: f64,
}

pub(super) fn run(spec: &CleanSpec, mut context: Context) -> Result<Outcome> {
    let (name, corpus) = context.corpus()?;
    let (models, steps) = (fit(spec, &mut context)?, spec.steps().to_vec());
    let passes = Pipeline::new(&name, &steps, &Models::default())?.passes();
    let mut tallies: Vec<_> = steps.iter().map(StepTally::new).collect();
    let mut stage = ApplySteps {
        corpus: name,
        shares: corpus.divide(TASKS),
        steps,
        models,
        range: 0..0,
        earlier: None,
        last: false,
    };
    let (mut outputs, mut losses, mut specimens) = (Vec::new(), Vec::new(), Specimens::default());
    for (index, range) in passes.iter().enumerate() {
        (stage.range, stage.last) = (range.clone(), index + 1 == passes.len());
        outputs = context.stages.run(&stage)?;
        for output in &mut outputs {
            tallies.iter_mut().zip(&output.tallies).for_each(|(sum, tally)| sum.add(tally));
            losses.append(&mut output.losses);
            specimens.merge(&output.specimens);
        }
        if !stage.last {
            let (fates, keys): (Vec<_>, _) =
                outputs.iter().filter_map(|output| output.handover.clone()).unzip();
            let duplicates = context.stages.run_one(&Compare::after(&stage, keys))?;
            stage.earlier = Some(fates.into_iter().zip(duplicates).collect());
        }
    }

    let mut object = NewObject::create(context.stages.store)?;
    let (before, after) = (
        corpus.totals(),
        Corpus::link(&mut object, outputs.iter().flat_map(|output| &output.shards))?,
    );
    Ledger::write(&mut object, outputs.into_iter().filter_map(|output| output.ledger))?;
    let mut warnings = audit_corpus(&tallies, before.documents, after.documents)?;
    warnings.extend(audit_files(&tallies, context.corpus_files(), &losses));
    context.outcome.warnings.extend(warnings);
    let folder = stage.models.folder;
    let projection = (specimens.count() > 0)
        .then(|| context.stages.run_one(&Project { specimens, folder }))
        .transpose()?;
    context.make(object, &after)?;
    context.outcome.result.clean = Some(CleanResult {
        corpus: context.output_name(),
        documents_in: before.documents,
        documents_out: after.documents,
        bytes_in: before.text_bytes,
        bytes_out: after.text_bytes,
        steps: tallies,
        projection,
        seconds: context.seconds(),
    });
    Ok(context.outcome)
}

/// Fits each step that names examples.
fn fit(spec: &CleanSpec, context: &mut Context) -> Result<ModelFiles> {
    let mut models =
        ModelFiles { folder: context.environment.embedding_model.clone(), fitted: Vec::new() };
    for (index, step) in spec.steps().iter().enumerate() {
        let Some(named) = step.examples() else { continue };
        let examples =
            [context.corpus_named(&named.clean)?, context.corpus_named(&named.gibberish)?];
        let folder = models.folder.clone().filter(|_| step.embeds());
        models.fitted.push((index, context.stages.run_one(&Fit { examples, folder })?));
    }
    Ok(models)
}
