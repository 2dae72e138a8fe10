//! `evaluate`: measures tokenizers on a corpus, pooled and by group.

mod measure;
mod summarize;
mod word_lists;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use measure::Measure;
pub(super) use summarize::Summarize;

use self::summarize::{Summary, Unused};
use self::word_lists::{CognitiveSpec, MorphologySpec};
use super::samples::Source;
use super::{Context, InputRef, OperationOutput, TASKS};
use crate::corpus::Sample;
use crate::error::{Error, Result};
use crate::measure::{MISSING_GROUP, Metrics};
use crate::name::Name;
use crate::tokenizer::{EncodeOptions, Segmentation, TOKENIZER_FILE};

const MAX_TOKENIZERS: usize = 32;
const MAX_UNUSED: usize = 1_000_000;

/// Measures tokenizers on the corpus.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct EvaluateSpec {
    /// Tokenizers to measure beside the job's own.
    pub tokenizers: Vec<Name>,
    /// The tokenizer against which NSL is reckoned. It is measured too.
    pub baseline: Option<Name>,
    /// A metadata field, with dots for nested fields. Each of its values gets a row.
    pub group_by: Option<String>,
    /// How every tokenizer cuts its pre-tokens.
    pub segmentation: Segmentation,
    /// On parallel text, the group against which the others' token premium is reckoned.
    pub reference_group: Option<String>,
    /// Words with gold morphemes, for the morphological alignment.
    pub morphology: Option<MorphologySpec>,
    /// A lexical decision task, for the cognitive score.
    pub cognitive: Option<CognitiveSpec>,
    /// How many of each tokenizer's unused tokens to list.
    pub list_unused: usize,
}

impl Default for EvaluateSpec {
    fn default() -> Self {
        let (tokenizers, baseline, group_by, segmentation, reference_group, morphology, cognitive) =
            Default::default();
        Self {
            tokenizers,
            baseline,
            group_by,
            segmentation,
            reference_group,
            morphology,
            cognitive,
            list_unused: 20,
        }
    }
}

impl EvaluateSpec {
    pub(super) fn check(&self) -> Result<()> {
        let most_unused = MAX_UNUSED / (self.tokenizers.len() + 2);
        let (field, detail) = if self.tokenizers.len() > MAX_TOKENIZERS {
            ("tokenizers", format!("List at most {MAX_TOKENIZERS} tokenizers in one job."))
        } else if self.list_unused > most_unused {
            (
                "list_unused",
                format!("For this many tokenizers, `list_unused` may be at most {most_unused}."),
            )
        } else if self.reference_group.is_some() && self.group_by.is_none() {
            (
                "group_by",
                "`reference_group` needs `group_by`: the metadata field that holds the language."
                    .into(),
            )
        } else {
            return Ok(());
        };
        Err(Error::invalid(format!("/evaluate/{field}"), detail))
    }

    fn options(&self) -> EncodeOptions {
        EncodeOptions { segmentation: self.segmentation, ..EncodeOptions::default() }
    }

    /// What its settings name.
    pub(super) fn reads(&self) -> impl Iterator<Item = InputRef> {
        let listed = self.tokenizers.iter().enumerate();
        let listed = listed.map(|(index, name)| {
            InputRef::tokenizer(name, format!("/evaluate/tokenizers/{index}"))
        });
        listed
            .chain(self.baseline.iter().map(|name| InputRef::tokenizer(name, "/evaluate/baseline")))
            .chain(
                self.morphology
                    .iter()
                    .map(|list| InputRef::corpus(&list.corpus, "/evaluate/morphology/corpus")),
            )
            .chain(
                self.cognitive
                    .iter()
                    .map(|list| InputRef::corpus(&list.corpus, "/evaluate/cognitive/corpus")),
            )
    }
}

/// What `evaluate` measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct EvaluateResult {
    /// For each tokenizer, a row for the whole corpus and then one for each group.
    pub metrics: Vec<Metrics>,
    pub unused: Vec<Unused>,
    pub seconds: f64,
}

pub(super) fn run(spec: &EvaluateSpec, mut context: Context) -> Result<OperationOutput> {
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
    let tokenizers =
        context.tokenizers().into_iter().map(|(name, object)| (name, object.path(TOKENIZER_FILE)));
    let sources =
        context.sources(context.spec.train.as_ref().and_then(|train| train.mix.as_deref()))?;
    let subject = Subject { sources, sample, tokenizers: tokenizers.collect() };
    let Summary { metrics, unused, warnings } = measure(&mut context, subject, spec)?;
    context.outcome.warnings.extend(warnings);
    if let Some(field) = &spec.group_by
        && metrics.iter().filter_map(|row| row.group.as_deref()).all(|group| group == MISSING_GROUP)
    {
        context.warn(format!(
            "No document has the metadata field `{field}`, so there is nothing to group by."
        ));
    }
    context.outcome.result.evaluate =
        Some(EvaluateResult { metrics: metrics.clone(), unused, seconds: context.seconds() });
    Ok(OperationOutput { metrics, ..context.outcome })
}

/// What is measured on what.
pub(super) struct Subject {
    /// Several are a mix, and then each is a group unless the spec says otherwise.
    pub sources: Vec<Source>,
    pub sample: Sample,
    /// Each one's name, and the path of its file.
    pub tokenizers: Vec<(Name, String)>,
}

pub(super) fn measure(
    context: &mut Context,
    subject: Subject,
    spec: &EvaluateSpec,
) -> Result<Summary> {
    let Subject { sources, sample, tokenizers } = subject;
    let tallies = context.stages.run(&Measure {
        shares: Source::divide(&sources, TASKS),
        sources: sources.iter().map(|source| source.name.clone()).collect(),
        files: tokenizers.iter().map(|(_, file)| file.clone()).collect(),
        sample,
        spec: spec.clone(),
    })?;
    let summarize = Summarize {
        spec: spec.clone(),
        job: context.job.clone(),
        corpus: (sources.len() == 1).then(|| sources[0].name.clone()),
        holdout: sample != Sample::All,
        tokenizers,
        tallies,
        morphology: spec
            .morphology
            .as_ref()
            .map(|list| context.corpus_named(&list.corpus))
            .transpose()?,
        cognitive: spec
            .cognitive
            .as_ref()
            .map(|list| context.corpus_named(&list.corpus))
            .transpose()?,
    };
    context.stages.run_one(&summarize)
}
