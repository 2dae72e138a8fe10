//! `clean`: a new corpus of the documents that the steps keep, with a ledger of the rest.

mod apply_steps;
mod audit;
mod compare;
mod gibberish;
mod passes;
mod preview;
mod writer;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use apply_steps::ApplySteps;
pub(super) use compare::{Bands, Check, Connect, Gather, JudgeOverlap, KeyAgainst, MatchKeys};
pub(super) use gibberish::{Fit, Project};
pub use preview::Preview;

use self::apply_steps::PassOutput;
use self::audit::{audit_corpus, audit_files};
use self::passes::{Cleaned, Passes};
use super::{Context, InputRef, OperationOutput};
use crate::clean::gibberish::Point;
use crate::clean::{Comparison, Ledger, Preset, Step, StepTally};
use crate::corpus::Corpus;
use crate::error::{Error, Result};
use crate::name::Name;
use crate::store::NewObject;

const MAX_STEPS: usize = 64;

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

    /// The corpora that the steps name.
    pub fn reads(&self) -> impl Iterator<Item = InputRef> {
        self.steps().iter().enumerate().flat_map(|(index, step)| {
            step.settings().corpora().into_iter().map(move |(pointer, name)| {
                InputRef::corpus(name, format!("/clean/steps/{index}/{}{pointer}", step.name()))
            })
        })
    }

    /// Checks the steps for cleaning `corpus`, and fills in those of the preset.
    pub fn resolve(&mut self, corpus: &Name) -> Result<()> {
        for (index, step) in self.steps.iter_mut().flatten().enumerate() {
            let (pointer, settings) =
                (format!("/clean/steps/{index}/{}", step.name()), step.settings());
            settings.check().map_err(|error| error.within(&pointer))?;
            if settings.comparison().and_then(Comparison::against) == Some(corpus) {
                let detail = format!(
                    "`against` names `{corpus}` itself, which would remove every document. Name another corpus."
                );
                return Err(Error::invalid(format!("{pointer}/against"), detail));
            }
            step.fill_in();
        }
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
            (_, Some(steps)) if !(1..=MAX_STEPS).contains(&steps.len()) => {
                return Err(Error::invalid(
                    "/clean/steps",
                    format!(
                        "List from 1 to {MAX_STEPS} steps, or leave `steps` out for the default preset."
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
    /// With `gibberish` by `embedding`, a sample of what it flagged and kept, to plot.
    pub projection: Option<Vec<Point>>,
    pub seconds: f64,
}

pub(super) fn run(spec: &CleanSpec, mut context: Context) -> Result<OperationOutput> {
    let (name, corpus) = context.corpus()?;
    let named = |step: &Step| {
        step.settings().corpora().into_iter().map(|(_, name)| context.corpus_named(name)).collect()
    };
    let folder = context.environment.embedding_model.clone();
    let passes = Passes {
        name: &name,
        corpus: &corpus,
        steps: spec.steps(),
        named: spec.steps().iter().map(named).collect::<Result<_>>()?,
        embedding_model: folder.clone(),
        memory: context.environment.memory,
        examples: 0,
    };
    let Cleaned { sum, mut warnings } = passes.run(&mut context.stages)?;
    let PassOutput { tallies, losses, specimens, shards, ledger, .. } = sum;

    let mut object = NewObject::create(context.stages.store)?;
    let (before, after) = (corpus.totals(), Corpus::link(&mut object, &shards)?);
    Ledger::write(&mut object, ledger.into_iter())?;
    warnings.extend(audit_corpus(&tallies, before.documents, after.documents)?);
    warnings.extend(audit_files(&tallies, context.corpus_files(), &losses));
    context.outcome.warnings.extend(warnings);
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
