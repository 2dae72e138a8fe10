//! `sweep`: trains and measures a grid of tokenizers, with one count for each pre-tokenizer and one
//! run for all vocabulary sizes.

mod result;
mod spec;
mod stages;
mod unseen;

use itertools::{Itertools, iproduct};

pub use result::{SweepPoint, SweepResult};
pub use spec::SweepSpec;
pub(super) use stages::{ComparePoints, TrainPoints};
pub(super) use unseen::{FindSeen, SetAside};

use self::result::{CorpusFigures, PointFigures, Recommendation, Saturation, SaturationStatus};
use self::unseen::Unseen;
use super::samples::Samples;
use super::train::{Table, check_sample, count};
use super::{Context, OperationOutput};
use crate::error::Result;
use crate::measure::{ModelShape, saturation};
use crate::name::Name;
use crate::resource::Lineage;
use crate::store::{Blob, NewObject, ObjectId, Store};
use crate::tokenizer::{TokenizerFiles, TokenizerInfo};

const POINTS_FILE: &str = "points.json";

pub(super) fn run(spec: &SweepSpec, mut context: Context) -> Result<OperationOutput> {
    let (sources, sizes) = (context.sources(spec.mix.as_deref())?, spec.samples());
    spec.check_data(sources.iter().map(|source| source.corpus.totals().text_bytes).sum())?;
    let samples =
        Samples::draw(&mut context.stages, &sources, &spec.data_bytes, spec.holdout, spec.seed)?;
    let unseen = Unseen::set_aside(spec, &mut context, &sources, &samples)?;
    let (mut runs, mut training_bytes, mut warnings) = (Vec::new(), Vec::new(), Vec::new());
    for pre_tokenizer in &spec.pre_tokenizers {
        let trainers = spec
            .algorithms_for(pre_tokenizer)
            .map(|algorithm| spec.train(algorithm, pre_tokenizer, 0, None).trainer());
        let trainers = trainers.collect_vec();
        let counts = count(&mut context.stages, &trainers[0], None, &sources, &samples)?;
        for (counted, size) in counts.iter().zip(&sizes) {
            warnings.extend(
                check_sample(counted, &sources, *size).map_err(|error| error.at("/sweep"))?,
            );
        }
        training_bytes = counts.iter().map(|counted| counted.total_bytes()).collect();
        let (thinning, memory) = (spec.thinning, context.environment.memory);
        runs.extend(
            iproduct!(trainers, counts).map(|(trainer, counted)| {
                (trainer, Table { runs: counted.runs, thinning, memory })
            }),
        );
    }
    let stage = TrainPoints { runs, vocab_sizes: spec.vocab_sizes.clone(), unseen };
    let trained = context.stages.run(&stage)?;
    warnings.extend(trained.iter().filter_map(|(table, _)| table.warning(spec.thinning)));

    // Each point's run, and its place in that run.
    let order = iproduct!(
        (0..trained.len()).step_by(sizes.len()),
        0..spec.vocab_sizes.len(),
        0..sizes.len()
    );
    let order = order.map(|(first, size, sample)| (first + sample, size)).collect_vec();
    let token_use =
        order.iter().map(|&(run, size)| trained[run].1[size].token_use.clone()).collect_vec();
    let overlaps = context.stages.run(&ComparePoints {
        series: token_use.chunks(sizes.len()).map(<[_]>::to_vec).collect(),
    })?;
    let (mut object, mut points, mut files) = (
        NewObject::with_id(context.stages.store, ObjectId::of_job(context.job.as_str()))?,
        Vec::new(),
        Vec::new(),
    );
    for (point, (&(run, size), overlap)) in
        order.iter().zip(overlaps.into_iter().flatten()).enumerate()
    {
        let (trainer, (table, found), sample) =
            (&stage.runs[run].0, &trained[run], run % sizes.len());
        files.push(object.link(&format!("{point:03}.json"), &found[size].file)?);
        points.push(SweepPoint {
            point,
            algorithm: trainer.algorithm,
            pre_tokenizer: trainer.pre_tokenizer.clone(),
            vocab_size: spec.vocab_sizes[size],
            data_bytes: sizes[sample].unwrap_or(training_bytes[sample]),
            training_bytes: training_bytes[sample],
            thinning: table.thinning,
            figures: found[size].figures.clone(),
            overlap,
        });
    }
    object.write_json(POINTS_FILE, &(files, context.lineage()?))?;
    context.outcome.kept = Some(object.finish()?);

    let short =
        points.iter().filter(|point| point.figures.trained_vocab_size < point.vocab_size).count();
    if short > 0 {
        warnings.push(format!("At {short} points the text had no more tokens to give. `trained_vocab_size` says how many they have."));
    }
    let series = points.chunks(sizes.len()).filter(|series| series.len() > 1);
    let saturation = series.map(|series| saturation_of(series, spec.tolerance)).collect();
    let recommendation =
        spec.model.as_ref().map(|model| recommend(spec, model, &points, &mut warnings));
    context.outcome.warnings.extend(warnings.into_iter().unique());
    context.outcome.result.sweep =
        Some(SweepResult { points, saturation, recommendation, seconds: context.seconds() });
    Ok(context.outcome)
}

/// `series` differ only in their data.
fn saturation_of(series: &[SweepPoint], tolerance: f64) -> Saturation {
    let compression = series
        .iter()
        .map(|point| point.figures.metrics.bytes_per_token.unwrap_or(0.0))
        .collect_vec();
    let data_bytes = saturation(&compression, tolerance).map(|index| series[index].data_bytes);
    let status =
        if data_bytes.is_some() { SaturationStatus::Reached } else { SaturationStatus::NotReached };
    let SweepPoint { algorithm, vocab_size, ref pre_tokenizer, .. } = series[0];
    Saturation { algorithm, pre_tokenizer: pre_tokenizer.clone(), vocab_size, status, data_bytes }
}

fn recommend(
    spec: &SweepSpec,
    model: &ModelShape,
    points: &[SweepPoint],
    warnings: &mut Vec<String>,
) -> Vec<Recommendation> {
    let on_most_data = points.chunks(spec.samples().len()).filter_map(<[_]>::last).collect_vec();
    let of_curve = |curve: &[&SweepPoint]| {
        let sizing = model.sizing(
            &curve
                .iter()
                .map(|point| (point.vocab_size, point.figures.metrics.tokens))
                .collect_vec(),
        )?;
        for (goal, size) in
            [("memory", sizing.memory_optimal), ("inference", sizing.inference_optimal)]
        {
            if size == curve[0].vocab_size || size == curve[curve.len() - 1].vocab_size {
                warnings.push(format!("The {goal}-optimal size, {size}, is at an end of `vocab_sizes`, so the best may lie beyond it."));
            }
        }
        Some(Recommendation {
            algorithm: curve[0].algorithm,
            pre_tokenizer: curve[0].pre_tokenizer.clone(),
            sizing,
        })
    };
    on_most_data.chunks(spec.vocab_sizes.len()).filter_map(of_curve).collect()
}

impl SweepPoint {
    /// The tokenizer that the sweep `spec` of `job` trained here, and what made it.
    pub fn tokenizer(
        &self,
        store: &Store,
        job: &Name,
        spec: &SweepSpec,
    ) -> Result<(TokenizerFiles, TokenizerInfo, Lineage)> {
        let object = ObjectId::of_job(job.as_str());
        let (mut files, lineage): (Vec<Blob>, _) = store.read_json(&object.path(POINTS_FILE))?;
        let json = files.swap_remove(self.point).within(&object).read(store)?;
        let trainer =
            spec.train(self.algorithm, &self.pre_tokenizer, self.vocab_size, None).trainer();
        let (files, info) =
            TokenizerFiles::trained(json, &trainer, self.figures.trained_vocab_size);
        Ok((files, info, lineage))
    }
}
