//! `train`: counts pre-tokens, learns merges from the counts, and measures the result on the holdout.

mod spec;
mod stages;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use spec::TrainSpec;
pub(super) use stages::{Count, Merge};

use super::evaluate::measure;
use super::{Context, Outcome};
use crate::error::{Code, Result};
use crate::measure::Metrics;
use crate::name::Name;
use crate::resource::TokenizerContents;
use crate::store::NewObject;
use crate::tokenizer::{LONGEST_PRE_TOKEN, TokenizerFiles};

/// Fewer than other stages have, since every task's table must be sorted, written and merged.
const COUNTING_TASKS: u64 = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct TrainResult {
    pub tokenizer: Name,
    /// Smaller than asked for if the corpus ran out of pairs.
    pub vocab_size: usize,
    pub training_documents: u64,
    pub training_bytes: u64,
    pub distinct_pre_tokens: u64,
    /// How many pre-tokens were over 4,096 bytes, and were cut for training.
    pub cut_pre_tokens: u64,
    /// On the holdout. Null if there is none, or no text fell in it.
    pub metrics: Option<Metrics>,
    pub seconds: f64,
}

pub(super) fn run(spec: &TrainSpec, mut context: Context) -> Result<Outcome> {
    let (_, corpus) = context.corpus()?;
    let counted =
        context.stages.run(&Count { spec: spec.clone(), shares: corpus.divide(COUNTING_TASKS) })?;
    let sum = |field: fn(&stages::Counted) -> u64| counted.iter().map(field).sum::<u64>();
    let (training_bytes, cut_pre_tokens) =
        (sum(|task| task.bytes), sum(|task| task.cut_pre_tokens));
    let holdout_bytes = corpus.totals().text_bytes - training_bytes;
    if training_bytes == 0 {
        let cause = if holdout_bytes > 0 {
            "All of it fell in the holdout: set `train.holdout` to 0."
        } else {
            "Every document is empty."
        };
        return Err(Code::NoDocuments
            .error(format!("There is no text to train on. {cause}"))
            .at("/train"));
    }
    let runs = counted.iter().map(|task| task.run.clone()).collect();
    let merged = context.stages.run_one(&Merge { spec: spec.clone(), runs })?;

    if merged.vocab_size < spec.vocab_size {
        context.warn(format!(
            "The corpus ran out of pairs to merge, so the vocabulary has {} tokens, not {}.",
            merged.vocab_size, spec.vocab_size
        ));
    }
    if cut_pre_tokens > 0 {
        context.warn(format!("{cut_pre_tokens} pre-tokens were over {LONGEST_PRE_TOKEN} bytes long, and were cut for training."));
    }
    if holdout_bytes > 0 {
        let tokenizer = vec![(context.output_name(), merged.file.path.clone())];
        context.outcome.metrics =
            measure(&mut context, tokenizer, spec.holdout(), &Default::default())?;
    } else if spec.holdout > 0.0 {
        context.warn("No text fell in the holdout, so the tokenizer was not measured. Raise `train.holdout`.");
    }

    let files =
        TokenizerFiles { json: merged.file.read(context.stages.store)?, roles: spec.roles() };
    let mut object = NewObject::create(context.stages.store)?;
    let info = files.info("bpe", merged.vocab_size, spec.special_tokens.clone());
    let contents = TokenizerContents {
        info,
        files: files.write(&mut object, "")?,
        warnings: context.outcome.warnings.clone(),
    };
    context.make(object, &contents)?;
    context.outcome.result.train = Some(TrainResult {
        tokenizer: context.output_name(),
        vocab_size: merged.vocab_size,
        training_documents: sum(|task| task.documents),
        training_bytes,
        distinct_pre_tokens: merged.distinct_pre_tokens,
        cut_pre_tokens,
        metrics: context.outcome.metrics.first().cloned(),
        seconds: context.seconds(),
    });
    Ok(context.outcome)
}
