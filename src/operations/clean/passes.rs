//! Runs a list of steps over a corpus: passes, with the decisions of one step between each two.

use itertools::Itertools;

use super::apply_steps::{ApplySteps, Signed};
use super::corpus_steps::{self, Collected, Plan};
use super::gibberish::Fit;
use super::model_files::ModelFiles;
use super::writer::Written;
use crate::clean::addresses::AddressList;
use crate::clean::{CleanedSlice, Observations, Redactor, ShardLoss, Step, audit_steps, passes};
use crate::corpus::{Concatenation, Corpus};
use crate::error::{Result, excerpt};
use crate::name::Name;
use crate::operations::shared::{StageRunner, TARGET_TASKS, into_tasks};
use crate::stages::Coordinator;

/// Caps a preview's examples of each step's changes, and of each reason for removal.
pub const MAX_EXAMPLES: usize = 5;
const MAX_LABEL_CHARS: usize = 200;

pub struct Passes<'a> {
    pub input: &'a Concatenation,
    pub steps: &'a [Step],
    /// Holds, for each step, the corpora that its settings name.
    pub named: Vec<Vec<(Name, Corpus)>>,
    pub models: ModelFiles,
    pub memory: u64,
    pub is_preview: bool,
}

/// What all passes add up to.
pub struct Cleaned {
    pub observations: Observations,
    pub losses: Vec<ShardLoss>,
    pub written: Written,
    pub warnings: Vec<String>,
}

impl Passes<'_> {
    /// Lists the stages that [`Passes::run`] may run.
    pub fn stages() -> Vec<StageRunner> {
        let own = [StageRunner::of::<Fit>(), StageRunner::of::<ApplySteps>()];
        own.into_iter().chain(corpus_steps::stages()).collect()
    }

    pub fn run(self, stages: &mut Coordinator) -> Result<Cleaned> {
        for (index, step) in self.steps.iter().enumerate() {
            // A benchmark that was waited for could not be checked at submission.
            if let Step::Decontaminate(step) = step {
                step.check_benchmark(
                    index,
                    stages.store,
                    &self.against(index).corpus,
                    self.memory,
                )?;
            }
        }
        let slices = into_tasks(&self.input.corpus, TARGET_TASKS);
        let mut stage = ApplySteps {
            slices: slices.iter().cloned().map(CleanedSlice::own).collect(),
            sources: self.input.is_labelled.then(|| self.input.origins.clone()),
            steps: self.steps.to_vec(),
            models: self.models(stages)?,
            range: 0..0,
            applying: None,
            collecting: None,
            signed: Vec::new(),
            examples: if self.is_preview { MAX_EXAMPLES } else { 0 },
        };
        let mut sum = Cleaned {
            observations: Observations::new(self.steps),
            losses: Vec::new(),
            written: Written::default(),
            warnings: Vec::new(),
        };
        for (range, next) in passes(self.steps) {
            stage.range = range;
            stage.collecting = next.map(|index| {
                let steps = self.steps[..=index].to_vec();
                let origins = self.input.origins.clone();
                Plan::new(steps, origins, &slices, self.against(index), self.models.clone())
            });
            let mut records = Vec::new();
            let mut keys = Vec::new();
            for (output, slice) in stages.run(&stage)?.into_iter().zip(&mut stage.slices) {
                slice.outcomes = output.outcomes;
                records.extend(output.records);
                keys.extend(output.keys);
                sum.observations.add(output.observations);
                sum.losses.extend(output.losses);
                sum.written.add(output.written);
                sum.warnings.extend(output.warnings);
            }
            let Some(plan) = stage.collecting.take() else { break };
            if !keys.is_empty() {
                stage.signed.push(Signed { step: plan.index(), first_own: plan.first_own, keys });
            }
            let collected = Collected { records, slices: stage.slices.clone() };
            let mut decided = plan.phases().decide(&plan, collected, stages)?;
            let redactor = Redactor::new(self.steps);
            for value in decided.groups.iter_mut().flat_map(|group| &mut group.value) {
                *value = excerpt(&redactor.redact(value), MAX_LABEL_CHARS);
            }
            let tally = &mut sum.observations.tallies[plan.index()];
            tally.clusters = decided.clusters;
            tally.groups = decided.groups;
            sum.warnings.extend(decided.warnings);
            stage.applying = Some((plan, decided.decisions));
        }
        let Observations { tallies, missing_fields, .. } = &sum.observations;
        let documents = if self.is_preview { "no document of the sample" } else { "no document" };
        sum.warnings.extend(audit_steps(tallies, missing_fields, documents));
        sum.warnings = sum.warnings.into_iter().unique().collect();
        Ok(sum)
    }

    fn against(&self, index: usize) -> Concatenation {
        Concatenation::new(self.named[index].clone(), false)
    }

    /// Fits each step that names examples, and checks each list of addresses.
    fn models(&self, stages: &mut Coordinator) -> Result<ModelFiles> {
        let mut models = self.models.clone();
        for (index, (step, named)) in self.steps.iter().zip(&self.named).enumerate() {
            if let (Step::Gibberish(_), [(_, clean), (_, gibberish)]) = (step, &named[..]) {
                let examples = [clean.clone(), gibberish.clone()];
                let folder = models.folder.clone().filter(|_| step.embeds());
                models.fitted.push((index, stages.run_one(&Fit { examples, folder })?));
            }
            if let (Step::UrlFilter(_), [_, ..]) = (step, &named[..]) {
                let list = self.against(index).corpus;
                AddressList::check(&list, self.memory)
                    .map_err(|error| error.at(format!("/clean/steps/{index}/url_filter")))?;
                models.address_lists.push((index, list));
            }
        }
        Ok(models)
    }
}
