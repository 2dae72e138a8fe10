//! Runs a list of steps over a corpus: passes, with a comparison between each two.

use std::path::PathBuf;

use super::apply_steps::{ApplySteps, PassOutput};
use super::compare::{self, ComparisonPlan};
use super::gibberish::{Fit, ModelFiles};
use crate::clean::{CleanedSlice, Step, StepTally, audit_metadata, passes};
use crate::corpus::Corpus;
use crate::error::Result;
use crate::name::Name;
use crate::operations::shared::{StageRunner, TARGET_TASKS};
use crate::stages::Coordinator;

pub struct Passes<'a> {
    pub name: &'a Name,
    pub corpus: &'a Corpus,
    pub steps: &'a [Step],
    /// Holds, for each step, the corpora that its settings name.
    pub named: Vec<Vec<Corpus>>,
    pub embedding_model: Option<PathBuf>,
    pub memory: u64,
    /// Each task keeps this many examples of each step's changes.
    pub examples: u64,
}

/// What all passes add up to.
pub struct Cleaned {
    pub sum: PassOutput,
    pub warnings: Vec<String>,
}

impl Passes<'_> {
    /// Lists the stages that [`Passes::run`] may run.
    pub fn stages() -> Vec<StageRunner> {
        let own = [StageRunner::of::<Fit>(), StageRunner::of::<ApplySteps>()];
        own.into_iter().chain(compare::stages()).collect()
    }

    pub fn run(self, stages: &mut Coordinator) -> Result<Cleaned> {
        for (index, step) in self.steps.iter().enumerate() {
            // A benchmark that was waited for could not be checked at submission.
            if let Step::Decontaminate(step) = step {
                step.check_benchmark(index, stages.store, &self.named[index][0], self.memory)?;
            }
        }
        let slices = self.corpus.divide(TARGET_TASKS);
        let mut stage = ApplySteps {
            slices: slices.iter().cloned().map(CleanedSlice::own).collect(),
            steps: self.steps.to_vec(),
            models: self.fit(stages)?,
            range: 0..0,
            duplicates: Vec::new(),
            next_comparison: None,
            examples: self.examples,
        };
        let tallies = StepTally::for_steps(self.steps);
        let mut sum = PassOutput { tallies, ..Default::default() };
        let mut warnings = Vec::new();
        for (range, comparing_step) in passes(self.steps) {
            stage.range = range;
            stage.next_comparison = comparing_step.map(|index| {
                let against = self.named[index].first().cloned().unwrap_or_default();
                let steps = self.steps[..=index].to_vec();
                ComparisonPlan::new(steps, self.name.clone(), &slices, against)
            });
            let mut keys = Vec::new();
            for (mut output, slice) in stages.run(&stage)?.into_iter().zip(&mut stage.slices) {
                slice.outcomes = output.outcomes.take();
                keys.extend(output.keys.take());
                sum.add(output);
            }
            if let Some((index, plan)) = comparing_step.zip(stage.next_comparison.take()) {
                let compared = compare::run(stages, &plan, stage.slices.clone(), keys)?;
                stage.duplicates = compared.duplicates;
                sum.tallies[index].clusters = compared.clusters;
                warnings.extend(compared.warnings);
            }
        }
        warnings.extend(audit_metadata(&sum.tallies));
        Ok(Cleaned { sum, warnings })
    }

    /// Fits each step that names examples.
    fn fit(&self, stages: &mut Coordinator) -> Result<ModelFiles> {
        let mut models = ModelFiles { folder: self.embedding_model.clone(), fitted: Vec::new() };
        for (index, (step, named)) in self.steps.iter().zip(&self.named).enumerate() {
            if let (Step::Gibberish(_), Ok(examples)) = (step, named.clone().try_into()) {
                let folder = models.folder.clone().filter(|_| step.embeds());
                models.fitted.push((index, stages.run_one(&Fit { examples, folder })?));
            }
        }
        Ok(models)
    }
}
