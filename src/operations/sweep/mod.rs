//! `sweep` trains and measures a grid of tokenizers. It counts once for each pre-tokenizer, and
//! trains all vocabulary sizes in one run.

mod eval_text;
mod result;
mod spec;
mod stages;
mod stored;

use itertools::{Itertools, iproduct};

pub use result::SweepResult;
pub use spec::SweepSpec;

use self::eval_text::{EvalText, FindSeen, SetAside};
use self::stages::{ComparePoints, TrainPoints, TrainedRun, TrainingRun};
use self::stored::store_points;
use super::shared::{
    Context, InputRef, Inputs, Mix, OperationSpec, StageRunner, Upstream, WeightedCorpus,
    draw_samples,
};
use super::train::Prepared;
use crate::corpus::NestedSamples;
use crate::error::Result;
use crate::measure::sweep::{Recommendation, Saturation, SweepPoint};

impl OperationSpec for SweepSpec {
    type Result = SweepResult;

    fn stages() -> Vec<StageRunner> {
        vec![
            StageRunner::of::<SetAside>(),
            StageRunner::of::<FindSeen>(),
            StageRunner::of::<TrainPoints>(),
            StageRunner::of::<ComparePoints>(),
        ]
    }

    fn mix(&self, upstream: &Upstream) -> Option<Mix> {
        let parts = self.mix.clone().or_else(|| upstream.training_mix())?;
        Some(Mix { parts, pointer: "/sweep/mix" })
    }

    fn named_inputs(&self) -> Vec<InputRef> {
        let measured =
            self.eval_corpus.iter().map(|name| InputRef::corpus(name, "/sweep/eval_corpus"));
        measured.chain(self.parity.iter().map(|parity| parity.input("/sweep"))).collect()
    }

    fn resolve(&mut self, upstream: &Upstream) -> Result<()> {
        self.mix = self.mix(upstream).map(|mix| mix.parts);
        self.resolve_settings().map_err(|error| error.within("/sweep"))
    }

    fn check_pins(&self, upstream: &Upstream, inputs: &Inputs) -> Result<()> {
        // A cleaned corpus is checked only when the sweep's turn comes.
        let text_bytes = |input: InputRef| match input.is_output() {
            true => None,
            false => Some(inputs.get(&(input.kind, input.name))?.text_bytes),
        };
        let available: Option<u64> = self.main_inputs(upstream).into_iter().map(text_bytes).sum();
        available.map_or(Ok(()), |available| self.check_data(available))
    }

    fn run(&self, context: &mut Context) -> Result<SweepResult> {
        let sources = context.sources(self.mix.as_deref())?;
        context.check_conditions(&sources)?;
        self.check_data(sources.iter().map(WeightedCorpus::text_bytes).sum())?;
        let samples =
            draw_samples(&mut context.stages, &sources, &self.data_bytes, self.holdout, self.seed)?;
        let eval_text = EvalText::set_aside(self, context, &sources, &samples)?;

        let mut warnings = Vec::new();
        let runs = self.count_runs(context, &sources, &samples, &mut warnings)?;
        let stage = TrainPoints { runs, vocab_sizes: self.vocab_sizes.clone(), eval_text };
        let trained = context.stages.run(&stage)?;
        warnings.extend(trained.iter().flat_map(|run| run.table.warnings(self.thinning)));
        let points = self.compare_points(context, &stage.runs, &trained)?;

        let is_short = |point: &&SweepPoint| point.figures.trained_vocab_size < point.vocab_size;
        if let short @ 1.. = points.iter().filter(is_short).count() {
            warnings.push(format!(
                "The text had too few tokens to fill the vocabulary of {short} of the sweep's \
                 tokenizers. `trained_vocab_size` says how many they have."
            ));
        }
        let series = points.chunks(samples.count());
        let sizes = points[..samples.count()].iter().map(|point| point.training_bytes);
        if let Some(bytes) = sizes.duplicates().next() {
            warnings.push(format!(
                "Several of `data_bytes` gave the same sample of {bytes} bytes, which counts once \
                 towards saturation. `training_bytes` says what each point was trained on."
            ));
        }
        let on_most_data = series.clone().filter_map(<[_]>::last).collect_vec();
        let saturation = series
            .filter(|series| series.len() > 1)
            .map(|series| Saturation::of(series, self.tolerance))
            .collect();
        let recommendation = self.model.as_ref().map(|model| {
            let curves = on_most_data.chunks(self.vocab_sizes.len());
            curves.filter_map(|curve| Recommendation::of(curve, model, &mut warnings)).collect()
        });
        context.warn_all(warnings.into_iter().unique());
        Ok(SweepResult { points, saturation, recommendation, seconds: context.seconds() })
    }
}

impl SweepSpec {
    /// Counts the pre-tokens, and returns a run for each pre-tokenizer, algorithm and sample.
    fn count_runs(
        &self,
        context: &mut Context,
        sources: &[WeightedCorpus],
        samples: &NestedSamples,
        warnings: &mut Vec<String>,
    ) -> Result<Vec<TrainingRun>> {
        let mut runs = Vec::new();
        for pre_tokenizer in &self.pre_tokenizers {
            let spec = |algorithm| self.train(algorithm, pre_tokenizer, 0, None);
            let specs = self.algorithms_for(pre_tokenizer).map(spec).collect_vec();
            let prepared = specs[0].prepare(
                context,
                None,
                sources,
                (samples, &self.data_bytes),
                None,
                warnings,
            );
            let prepared = prepared.map_err(|error| error.or_at("/sweep"))?;
            for (spec, (Prepared { counted, method, .. }, size)) in
                iproduct!(specs, prepared.iter().zip(self.samples()))
            {
                runs.push(TrainingRun {
                    trainer: spec.trainer(),
                    data_bytes: size.unwrap_or(counted.total_bytes()),
                    training_bytes: counted.total_bytes(),
                    method: method.clone(),
                });
            }
        }
        Ok(runs)
    }

    /// Puts the points in the result's order, compares each series of them, and stores them.
    fn compare_points(
        &self,
        context: &mut Context,
        runs: &[TrainingRun],
        trained: &[TrainedRun],
    ) -> Result<Vec<SweepPoint>> {
        let samples = self.samples().len();
        let order =
            iproduct!((0..runs.len()).step_by(samples), 0..self.vocab_sizes.len(), 0..samples);
        // Each pair is the index of a point's run, and the index of its vocabulary size.
        let order = order.map(|(first_run, size, sample)| (first_run + sample, size)).collect_vec();
        let in_order = order.iter().map(|&(run, size)| &trained[run].points[size]);

        let token_use = in_order.clone().map(|point| point.token_use.clone()).collect_vec();
        let series = token_use.chunks(samples).map(<[_]>::to_vec).collect();
        let overlaps = context.stages.run(&ComparePoints { series })?.into_iter().flatten();
        store_points(context, in_order.map(|point| &point.file))?;

        let mut points = Vec::new();
        for (&(run, size), overlap) in order.iter().zip(overlaps) {
            points.push(SweepPoint {
                point: points.len(),
                algorithm: runs[run].trainer.algorithm,
                pre_tokenizer: runs[run].trainer.pre_tokenizer.clone(),
                vocab_size: self.vocab_sizes[size],
                data_bytes: runs[run].data_bytes,
                training_bytes: runs[run].training_bytes,
                thinning: trained[run].table.thinning,
                figures: trained[run].points[size].figures.clone(),
                overlap,
            });
        }
        Ok(points)
    }
}
