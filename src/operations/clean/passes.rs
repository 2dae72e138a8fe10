//! Runs a list of steps over a corpus: passes, with a comparison between each two.

use std::path::PathBuf;

use super::apply_steps::{ApplySteps, PassOutput};
use super::compare::{Comparing, Source};
use super::gibberish::{Fit, ModelFiles};
use crate::clean::{Step, StepTally, passes};
use crate::corpus::Corpus;
use crate::error::Result;
use crate::name::Name;
use crate::operations::TASKS;
use crate::stages::Coordinator;

pub struct Passes<'a> {
    pub name: &'a Name,
    pub corpus: &'a Corpus,
    pub steps: &'a [Step],
    /// For each step, the corpora that its settings name.
    pub named: Vec<Vec<Corpus>>,
    pub embedding_model: Option<PathBuf>,
    pub memory: u64,
    /// How many examples of each step's changes each task is to keep.
    pub examples: u64,
}

/// What all passes add up to.
pub struct Cleaned {
    pub sum: PassOutput,
    pub warnings: Vec<String>,
}

impl Passes<'_> {
    pub fn run(self, stages: &mut Coordinator) -> Result<Cleaned> {
        for (index, step) in self.steps.iter().enumerate() {
            // One that was waited for could not be checked at submission.
            if let Step::Decontaminate(step) = step {
                step.check_benchmark(index, stages.store, &self.named[index][0], self.memory)?;
            }
        }
        let shares = self.corpus.divide(TASKS);
        let own = |share: &Corpus| Source { share: share.clone(), fates: None, is_own: true };
        let mut stage = ApplySteps {
            sources: shares.iter().map(own).collect(),
            steps: self.steps.to_vec(),
            models: self.fit(stages)?,
            range: 0..0,
            duplicates: Vec::new(),
            comparing: None,
            examples: self.examples,
        };
        let tallies = self.steps.iter().map(StepTally::new).collect();
        let (mut sum, mut warnings) = (PassOutput { tallies, ..Default::default() }, Vec::new());
        for (range, comparing) in passes(self.steps) {
            stage.range = range;
            stage.comparing = comparing.map(|index| {
                let against = self.named[index].first().cloned().unwrap_or_default();
                Comparing::new(self.steps[index].clone(), self.name.clone(), &shares, against)
            });
            let (outputs, mut keys) = (stages.run(&stage)?, Vec::new());
            for (mut output, source) in outputs.into_iter().zip(&mut stage.sources) {
                source.fates = output.fates.take();
                keys.extend(output.keys.take());
                sum.add(output);
            }
            if let Some((index, comparing)) = comparing.zip(stage.comparing.take()) {
                let compared = comparing.run(stages, stage.sources.clone(), keys)?;
                (stage.duplicates, sum.tallies[index].clusters) =
                    (compared.duplicates, compared.clusters);
                warnings.extend(compared.warnings);
            }
        }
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
