//! `train` counts pre-tokens, learns a vocabulary from the counts, and measures it on the holdout.

mod base;
mod count;
mod learn;
mod methods;
mod result;
mod sample_check;
mod spec;

pub use methods::Parity;
pub(super) use methods::Prepared;
pub use result::TrainResult;
pub use spec::TrainSpec;

use self::count::{Count, Counted};
use self::learn::{Learn, Learned};
use self::result::MixShare;
use super::evaluate::EvaluateSpec;
use super::shared::{
    Context, DiskUse, Draw, Existing, InputRef, Mix, MixPart, OperationSpec, StageRunner, Upstream,
    Volume, Weigh, WeightedCorpus, draw_samples,
};
use crate::corpus::Sample;
use crate::error::Result;
use crate::measure::Metrics;
use crate::name::{Kind, Name};
use crate::resource::TokenizerContents;
use crate::store::NewObject;
use crate::tokenizer::{CONFIG_FILE, IdType, Roles, TokenizerFiles};

/// A few marks stand alone in any text. More than this share of pre-tokens means cut words.
const MAX_SHARE_CUT_AT_MARKS: f64 = 0.02;
const MAX_COPIED_HOLDOUT: f64 = 0.05;

impl OperationSpec for TrainSpec {
    type Result = TrainResult;

    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<Weigh>(),
            StageRunner::of::<Draw>(),
            StageRunner::of::<Count>(),
            StageRunner::of::<Learn>(),
        ]
    }

    fn makes() -> Option<Kind> {
        Some(Kind::Tokenizer)
    }

    fn mix(&self, _: &Upstream) -> Option<Mix> {
        Some(Mix { parts: self.mix.clone()?, pointer: "/train/mix" })
    }

    fn named_inputs(&self) -> Vec<InputRef> {
        let base = self.base.iter().map(|name| InputRef::tokenizer(name, "/train/base"));
        base.chain(self.parity.iter().map(|parity| parity.input("/train"))).collect()
    }

    fn resolve(&mut self, _: &Upstream) -> Result<()> {
        self.resolve_settings().map_err(|error| error.within("/train"))
    }

    fn check(&mut self, _: &Upstream, existing: &Existing) -> Result<()> {
        match self.base.as_ref().and_then(|name| existing.tokenizer(name)) {
            Some(base) => self.check_base(&existing.store, base),
            None => Ok(()),
        }
    }

    fn disk_use(&self, volume: &mut Volume) -> DiskUse {
        volume.has_wide_ids = IdType::holding(self.vocab_size()) == IdType::Uint32;
        DiskUse::default()
    }

    fn run(&self, context: &mut Context) -> Result<TrainResult> {
        let store = context.stages.store;
        let sources = context.sources(self.mix.as_deref())?;
        context.check_conditions(&sources)?;
        let trainer = self.trainer();
        let base = context.tokenizers().pop().map(|(_, object)| object);
        let base_file = base.as_ref().map(|object| self.base_file(object));
        // A base that was waited for could not be checked at submission.
        if let Some(object) = &base {
            self.check_base(store, object)?;
        }

        let sizes = self.max_bytes.as_slice();
        let samples = draw_samples(&mut context.stages, &sources, sizes, self.holdout, self.seed)?;
        let mut warnings = Vec::new();
        let prepared = self.prepare(
            context,
            base_file.clone(),
            &sources,
            (&samples, sizes),
            self.copied_holdout(),
            &mut warnings,
        );
        let Prepared { counted, method, superword_bytes } =
            prepared.map_err(|error| error.or_at("/train"))?.remove(0);
        let learn =
            Learn { trainer, base: base_file.clone(), vocab_size: self.vocab_size(), method };
        let learned = context.stages.run_one(&learn)?;
        warnings.extend(learned.table.warnings(self.thinning));
        warnings.extend(size_warning(&learn, &learned));

        let mut tokenizers = vec![(context.output_name.clone(), learned.file.path.clone())];
        tokenizers.extend(self.base.clone().zip(base_file.map(|file| file.path)));
        let (metrics, nsl) = self.measure(context, &sources, &counted, &tokenizers)?;
        if metrics.is_none() && self.holdout > 0.0 {
            warnings.push(
                "No text fell in the holdout, so the tokenizer was not measured. Raise \
                 `train.holdout`."
                    .into(),
            );
        }

        let json = learned.file.read(store)?;
        let (files, info) = match &base {
            Some(object) => {
                let roles = Roles::read(store, object)?;
                let config = store.read_json(&object.path(CONFIG_FILE))?;
                TokenizerFiles::import(json, roles, &[config], &mut warnings)?
            }
            None => TokenizerFiles::trained(json, &learn.trainer, learned.vocab_size),
        };
        let mut object = NewObject::create(store)?;
        let contents = TokenizerContents { info, files: files.write(&mut object, "")?, warnings };
        context.make(object, &contents)?;
        context.warn_all(contents.warnings);
        context.products.metrics.extend(metrics.clone());
        Ok(TrainResult {
            tokenizer: context.output_name.clone(),
            vocab_size: learned.vocab_size,
            training_documents: counted.documents(),
            training_bytes: counted.total_bytes(),
            superword_sample_bytes: superword_bytes,
            mix: self.mix.as_ref().map(|_| self.mix_shares(&sources, &counted.bytes)),
            distinct_pre_tokens: learned.table.distinct_pre_tokens,
            cut_pre_tokens: counted.cut_pre_tokens,
            thinning: learned.table.thinning,
            nsl,
            metrics,
            seconds: context.seconds(),
        })
    }
}

/// Says why the tokenizer has fewer or shorter tokens than it might.
fn size_warning(asked: &Learn, learned: &Learned) -> Option<String> {
    let shortfall = (learned.vocab_size < asked.vocab_size).then(|| {
        format!("the vocabulary has {} tokens, not {}", learned.vocab_size, asked.vocab_size)
    });
    if learned.cut_at_marks <= MAX_SHARE_CUT_AT_MARKS {
        return shortfall
            .map(|shortfall| format!("The corpus had no more tokens to give, so {shortfall}."));
    }
    Some(format!(
        "The base's pre-tokenizer cuts words at their marks, such as vowel signs, where {:.0}% of \
         this text's pre-tokens begin. So no new token can hold such a word{}. Set \
         `train.keep_marks`, which cuts text without marks, such as English, as before.",
        100.0 * learned.cut_at_marks,
        shortfall.map_or(String::new(), |shortfall| format!(", and {shortfall}")),
    ))
}

impl TrainSpec {
    /// Returns the holdout if copying it costs less than reading the corpus again.
    fn copied_holdout(&self) -> Option<Sample> {
        (self.holdout <= MAX_COPIED_HOLDOUT).then(|| self.holdout())
    }

    /// Returns the first tokenizer's metrics on the holdout, and its NSL against the base.
    fn measure(
        &self,
        context: &mut Context,
        sources: &[WeightedCorpus],
        counted: &Counted,
        tokenizers: &[(Name, String)],
    ) -> Result<(Option<Metrics>, Option<f64>)> {
        let spec = EvaluateSpec { baseline: self.base.clone(), ..Default::default() };
        let copy = |(index, source): (usize, &WeightedCorpus)| {
            let shards = counted.held_out.iter().filter(|(of, _)| *of == index);
            let corpus = shards.map(|(_, shard)| shard.clone()).collect();
            WeightedCorpus { corpus, ..source.clone() }
        };
        let copies: Vec<_> = sources.iter().enumerate().map(copy).collect();
        let held_out = if counted.held_out.is_empty() { sources } else { &copies };
        let mut measure_on = |sources, sample| -> Result<Metrics> {
            Ok(spec
                .measure(context, sources, sample, tokenizers.to_vec(), false)?
                .metrics
                .remove(0))
        };
        let on_holdout =
            (self.holdout > 0.0).then(|| measure_on(held_out, self.holdout())).transpose()?;
        let metrics = on_holdout.filter(|row| row.figures.documents > 0);
        let nsl = match &metrics {
            Some(row) => row.nsl,
            None if self.base.is_some() => measure_on(sources, Sample::All)?.nsl,
            None => None,
        };
        Ok((metrics, nsl))
    }

    fn mix_shares(&self, sources: &[WeightedCorpus], training_bytes: &[u64]) -> Vec<MixShare> {
        let share = |((source, bytes), part): ((&WeightedCorpus, &u64), &MixPart)| MixShare {
            corpus: part.corpus.clone(),
            name: part.name.clone(),
            budget_bytes: source.budget(self.max_bytes.unwrap_or(0)),
            training_bytes: *bytes,
        };
        sources.iter().zip(training_bytes).zip(self.mix.iter().flatten()).map(share).collect()
    }
}
