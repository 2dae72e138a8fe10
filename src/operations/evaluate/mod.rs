//! `evaluate` measures tokenizers on a corpus, pooled and by group.

mod measure;
mod spec;
mod summarize;

pub use spec::{EvaluateResult, EvaluateSpec};

use self::measure::Measure;
use self::summarize::Summarize;
use super::shared::{
    Context, InputRef, Mix, MixSlice, OperationSpec, StageRunner, TARGET_TASKS, Upstream,
    WeightedCorpus,
};
use crate::corpus::Sample;
use crate::error::Result;
use crate::measure::{MISSING_GROUP, Summary};
use crate::name::Name;
use crate::tokenizer::TOKENIZER_FILE;

const MAX_UNTRAINED_SAMPLE_BYTES: f64 = 1e9;

impl OperationSpec for EvaluateSpec {
    type Result = EvaluateResult;

    fn stages() -> Vec<StageRunner> {
        vec![StageRunner::of::<Measure>(), StageRunner::of::<Summarize>()]
    }

    fn mix(&self, upstream: &Upstream) -> Option<Mix> {
        Some(Mix { parts: upstream.training_mix()?, pointer: "/train/mix" })
    }

    fn uses_tokenizer(&self) -> bool {
        true
    }

    fn named_inputs(&self) -> Vec<InputRef> {
        let mut inputs = Vec::new();
        for (index, name) in self.tokenizers.iter().enumerate() {
            inputs.push(InputRef::tokenizer(name, format!("/evaluate/tokenizers/{index}")));
        }
        if let Some(name) = &self.baseline {
            inputs.push(InputRef::tokenizer(name, "/evaluate/baseline"));
        }
        if let Some(list) = &self.morphology {
            inputs.push(InputRef::corpus(&list.corpus, "/evaluate/morphology/corpus"));
        }
        if let Some(list) = &self.cognitive {
            inputs.push(InputRef::corpus(&list.corpus, "/evaluate/cognitive/corpus"));
        }
        inputs
    }

    fn resolve(&mut self, upstream: &Upstream) -> Result<()> {
        self.check_settings()?;
        if upstream.tokenizer.is_none() && self.tokenizers.is_empty() {
            return Err(Upstream::no_tokenizer("evaluate"));
        }
        Ok(())
    }

    fn run(&self, context: &mut Context) -> Result<EvaluateResult> {
        let holdout = context.upstream.training.as_ref().map(|training| training.holdout);
        if holdout == Some(None) {
            context.warn(
                "There is no holdout, so `evaluate` read the text that the tokenizer was trained \
                 on, which flatters it.",
            );
        }
        let sample = holdout.flatten().unwrap_or(Sample::All);
        let sources = context.sources(context.upstream.training_mix().as_deref())?;
        let tokenizers = context.tokenizers().into_iter();
        let tokenizers = tokenizers.map(|(name, object)| (name, object.path(TOKENIZER_FILE)));
        let tokenizers: Vec<_> = tokenizers.collect();
        let Summary { metrics, unused, mut untrained, warnings } =
            self.measure(context, &sources, sample, tokenizers.clone(), sample == Sample::All)?;
        if let Sample::Holdout { seed, .. } = sample {
            // In a holdout most tokens are rare, so the job's own are judged on its training text.
            let bytes: u64 = sources.iter().map(WeightedCorpus::text_bytes).sum();
            let fraction = (MAX_UNTRAINED_SAMPLE_BYTES / bytes as f64).min(1.0);
            let spec = Self { list_unused: self.list_unused, ..Self::default() };
            let sample = Sample::Holdout { fraction, seed: !seed };
            untrained =
                spec.measure(context, &sources, sample, tokenizers[..1].into(), true)?.untrained;
        }
        context.warn_all(warnings);
        let mut groups = metrics.iter().filter_map(|row| row.group.as_deref());
        if let Some(field) = &self.group_by
            && groups.all(|group| group == MISSING_GROUP)
        {
            context.warn(format!(
                "No document has the metadata field `{field}`, so there is nothing to group by."
            ));
        }
        context.products.metrics.clone_from(&metrics);
        Ok(EvaluateResult { metrics, unused, untrained, seconds: context.seconds() })
    }
}

impl EvaluateSpec {
    /// Runs the stages. `tokenizers` has each one's name and the path of its file.
    pub(super) fn measure(
        &self,
        context: &mut Context,
        sources: &[WeightedCorpus],
        sample: Sample,
        tokenizers: Vec<(Name, String)>,
        finds_untrained: bool,
    ) -> Result<Summary> {
        let measured = context.stages.run(&Measure {
            slices: MixSlice::divide(sources, TARGET_TASKS),
            sources: sources.iter().map(|source| source.name.clone()).collect(),
            tokenizers: tokenizers.clone(),
            sample,
            spec: self.clone(),
            finds_untrained,
        })?;
        let morphology = self.morphology.as_ref().map(|list| context.corpus_named(&list.corpus));
        let cognitive = self.cognitive.as_ref().map(|list| context.corpus_named(&list.corpus));
        let is_read = |name: &Name| context.reads.iter().any(|input| input.name == *name);
        let is_one_corpus = context.upstream.corpora.len() <= 1
            && matches!(sources, [only] if only.condition.is_none() && is_read(&only.name));
        let summarize = Summarize {
            spec: self.clone(),
            job: context.job.clone(),
            corpus: is_one_corpus.then(|| sources[0].name.clone()),
            holdout: sample != Sample::All,
            tokenizers,
            notes: measured.first().and_then(|(_, notes)| notes.clone()),
            tallies: measured.into_iter().map(|(tallies, _)| tallies).collect(),
            morphology: morphology.transpose()?,
            cognitive: cognitive.transpose()?,
        };
        context.stages.run_one(&summarize)
    }
}
