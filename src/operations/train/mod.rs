//! `train`: counts pre-tokens, learns a vocabulary from the counts, and measures it on the holdout.

mod count;
mod learn;
mod spec;
mod table;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub(super) use count::{Count, Counted, count};
pub(super) use learn::Learn;
pub use spec::TrainSpec;
pub(super) use table::{Table, TableFacts};

use super::evaluate::{Subject, measure};
use super::samples::{Samples, Source};
use super::{Context, EvaluateSpec, OperationOutput};
use crate::corpus::Sample;
use crate::error::{Code, Result};
use crate::measure::Metrics;
use crate::name::Name;
use crate::resource::TokenizerContents;
use crate::store::NewObject;
use crate::tokenizer::{MAX_PRE_TOKEN_BYTES, Roles, TOKENIZER_FILE, TokenizerFiles};

/// What `train` made.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrainResult {
    pub tokenizer: Name,
    /// Smaller than asked for if the corpus had no more tokens to give.
    pub vocab_size: usize,
    pub training_documents: u64,
    pub training_bytes: u64,
    /// With `mix`, what each corpus was to give, and gave.
    pub mix: Option<Vec<MixShare>>,
    pub distinct_pre_tokens: u64,
    /// How many pre-tokens were over 4,096 bytes, and were cut for training.
    pub cut_pre_tokens: u64,
    /// Pre-tokens that occur less often than this were sampled. At 1, all were used.
    pub thinning: u64,
    /// With `base`, its tokens over the base's: on the holdout, or without one on all the text.
    pub nsl: Option<f64>,
    /// On the holdout. Null if there is none, or no text fell in it.
    pub metrics: Option<Metrics>,
    pub seconds: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct MixShare {
    pub corpus: Name,
    pub budget_bytes: u64,
    pub training_bytes: u64,
}

pub(super) fn run(spec: &TrainSpec, mut context: Context) -> Result<OperationOutput> {
    let (sources, trainer) = (context.sources(spec.mix.as_deref())?, spec.trainer());
    let (store, base) = (context.stages.store, context.tokenizers().pop());
    let base_file = base.as_ref().map(|(_, object)| object.path(TOKENIZER_FILE));
    if let Some(file) = &base_file {
        spec.open_base(store.read(file)?)?;
    }
    let samples = Samples::draw(
        &mut context.stages,
        &sources,
        spec.max_bytes.as_slice(),
        spec.holdout,
        spec.seed,
    )?;
    let counted =
        count(&mut context.stages, &trainer, base_file.clone(), &sources, &samples)?.remove(0);
    let mut warnings =
        check_sample(&counted, &sources, spec.max_bytes).map_err(|error| error.at("/train"))?;
    let table = Table {
        runs: counted.runs.clone(),
        thinning: spec.thinning,
        memory: context.environment.memory,
    };
    let learn = Learn { trainer, base: base_file.clone(), vocab_size: spec.vocab_size(), table };
    let learned = context.stages.run_one(&learn)?;
    warnings.extend(learned.table.warning(spec.thinning));
    if learned.vocab_size < learn.vocab_size {
        warnings.push(format!(
            "The corpus had no more tokens to give, so the vocabulary has {} tokens, not {}.",
            learned.vocab_size, learn.vocab_size
        ));
    }
    let tokenizers = [(context.output_name(), learned.file.path.clone())]
        .into_iter()
        .chain(spec.base.clone().zip(base_file));
    let (tokenizers, against_base) = (
        tokenizers.collect::<Vec<_>>(),
        EvaluateSpec { baseline: spec.base.clone(), ..Default::default() },
    );
    let mut measure_on = |sample| -> Result<Metrics> {
        let subject = Subject { sources: sources.clone(), sample, tokenizers: tokenizers.clone() };
        Ok(measure(&mut context, subject, &against_base)?.metrics.remove(0))
    };
    let metrics = (spec.holdout > 0.0)
        .then(|| measure_on(spec.holdout()))
        .transpose()?
        .filter(|row| row.figures.documents > 0);
    let nsl = match &metrics {
        None if base.is_some() => measure_on(Sample::All)?.nsl,
        _ => metrics.as_ref().and_then(|row| row.nsl),
    };
    if metrics.is_none() && spec.holdout > 0.0 {
        warnings.push("No text fell in the holdout, so the tokenizer was not measured. Raise `train.holdout`.".into());
    }
    context.outcome.metrics = metrics.into_iter().collect();

    let json = learned.file.read(store)?;
    let (files, info) = match &base {
        Some((_, object)) => TokenizerFiles::import(
            json,
            Roles::read(store, object)?,
            |_| Roles::default(),
            &mut warnings,
        )?,
        None => TokenizerFiles::trained(json, &learn.trainer, learned.vocab_size),
    };
    let mut object = NewObject::create(store)?;
    let contents = TokenizerContents { info, files: files.write(&mut object, "")?, warnings };
    context.make(object, &contents)?;
    context.outcome.warnings.extend(contents.warnings);
    let share = |(source, bytes): (&Source, &u64)| MixShare {
        corpus: source.name.clone(),
        budget_bytes: source.budget(spec.max_bytes.unwrap_or(0)),
        training_bytes: *bytes,
    };
    context.outcome.result.train = Some(TrainResult {
        tokenizer: context.output_name(),
        vocab_size: learned.vocab_size,
        training_documents: counted.documents,
        training_bytes: counted.total_bytes(),
        mix: spec.mix.as_ref().map(|_| sources.iter().zip(&counted.bytes).map(share).collect()),
        distinct_pre_tokens: learned.table.distinct_pre_tokens,
        cut_pre_tokens: counted.cut_pre_tokens,
        thinning: learned.table.thinning,
        nsl,
        metrics: context.outcome.metrics.first().cloned(),
        seconds: context.seconds(),
    });
    Ok(context.outcome)
}

/// Refuses a sample of at most `size` bytes that has no text, and says what else there is to know of it.
pub(super) fn check_sample(
    counted: &Counted,
    sources: &[Source],
    size: Option<u64>,
) -> Result<Vec<String>> {
    let available = |source: &Source| source.corpus.totals().text_bytes;
    if counted.total_bytes() == 0 {
        let cause = match size {
            _ if sources.iter().all(|source| available(source) == 0) => {
                "Every document is empty.".into()
            }
            Some(size) => format!(
                "The first document outside the holdout does not fit in {size} bytes. Ask for more, or upload shorter documents."
            ),
            None => "All of it fell in the holdout: lower `holdout`.".into(),
        };
        return Err(Code::NoDocuments.error(format!("There is no text to train on. {cause}")));
    }
    let mut warnings = Vec::new();
    for (source, &bytes) in sources.iter().zip(&counted.bytes) {
        let budget = size.map_or(0, |size| source.budget(size));
        let is_used_up = budget > available(source);
        // For one corpus, the size is only a limit.
        if (is_used_up && sources.len() > 1) || (!is_used_up && bytes < budget - budget / 20) {
            warnings.push(format!(
                "`{}` gave {bytes} of the {budget} bytes that were asked of it. Only whole documents outside the holdout are taken, and none twice.",
                source.name
            ));
        }
    }
    if counted.cut_pre_tokens > 0 {
        let cut = counted.cut_pre_tokens;
        warnings.push(format!(
            "{cut} pre-tokens were over {MAX_PRE_TOKEN_BYTES} bytes long, and were cut for training."
        ));
    }
    Ok(warnings)
}
