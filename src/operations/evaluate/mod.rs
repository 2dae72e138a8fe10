//! `evaluate`: measures tokenizers on a corpus, pooled and by group.

mod stages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use stages::{Measure, Summarize};

use super::{Context, Outcome, TASKS};
use crate::corpus::Sample;
use crate::error::{Error, Result};
use crate::measure::{MISSING_GROUP, Metrics, Subject};
use crate::name::Name;
use crate::tokenizer::TOKENIZER_FILE;

const MOST_TOKENIZERS: usize = 32;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluateSpec {
    /// Tokenizers to measure beside the job's own.
    pub tokenizers: Vec<Name>,
    /// The tokenizer against which NSL is reckoned. It is measured too.
    pub baseline: Option<Name>,
    /// A metadata field, with dots for nested fields. Each of its values gets a row.
    pub group_by: Option<String>,
}

impl EvaluateSpec {
    pub(super) fn check(&self) -> Result<()> {
        if self.tokenizers.len() > MOST_TOKENIZERS {
            return Err(Error::invalid(
                "/evaluate/tokenizers",
                format!("List at most {MOST_TOKENIZERS} tokenizers in one job."),
            ));
        }
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EvaluateResult {
    /// For each tokenizer, a row for the whole corpus and then one for each group.
    pub metrics: Vec<Metrics>,
    pub seconds: f64,
}

pub(super) fn run(spec: &EvaluateSpec, mut context: Context) -> Result<Outcome> {
    let has_holdout =
        context.outcome.result.train.as_ref().is_some_and(|train| train.metrics.is_some());
    let sample = match &context.spec.train {
        Some(train) if has_holdout => train.holdout(),
        Some(_) => {
            context.warn("There is no holdout, so `evaluate` read the text that the tokenizer was trained on, which flatters it.");
            Sample::All
        }
        None => Sample::All,
    };
    let tokenizers = context
        .tokenizers()
        .into_iter()
        .map(|(name, object)| (name, object.path(TOKENIZER_FILE)))
        .collect();
    let metrics = measure(&mut context, tokenizers, sample, spec)?;
    if let Some(field) = &spec.group_by
        && metrics.iter().filter_map(|row| row.group.as_deref()).all(|group| group == MISSING_GROUP)
    {
        context.warn(format!(
            "No document has the metadata field `{field}`, so there is nothing to group by."
        ));
    }
    context.outcome.result.evaluate =
        Some(EvaluateResult { metrics: metrics.clone(), seconds: context.seconds() });
    Ok(Outcome { metrics, ..context.outcome })
}

/// Measures `tokenizers`, each a name and the path of its file, on the operation's corpus.
pub(super) fn measure(
    context: &mut Context,
    tokenizers: Vec<(Name, String)>,
    sample: Sample,
    spec: &EvaluateSpec,
) -> Result<Vec<Metrics>> {
    let (name, corpus) = context.corpus()?;
    let (names, files) = tokenizers.into_iter().unzip();
    let group_by = spec.group_by.clone();
    let tallies = context.stages.run(&Measure {
        shares: corpus.divide(TASKS),
        files,
        sample,
        group_by: group_by.clone(),
    })?;
    let subject = Subject {
        job: context.job.clone(),
        corpus: name,
        holdout: sample != Sample::All,
        group_by,
        baseline: spec.baseline.clone(),
    };
    context.stages.run_one(&Summarize { subject, names, tallies })
}
