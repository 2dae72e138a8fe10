//! The settings of `clean`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::adjustments::{Adjustments, Overrides};
use super::model_files::ModelFiles;
use crate::clean::{Preset, Step};
use crate::error::{Error, Result};
use crate::models::ModelInfo;
use crate::operations::shared::{Environment, InputRef, NamedModels};
use crate::store::Store;

/// A document's outcome has a bit for each step.
const MAX_STEPS: usize = u64::BITS as usize;

/// A preset or a list of steps. With neither, the `default` preset is used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CleanSpec {
    pub preset: Option<Preset>,
    /// They run in this order. A resolved spec lists its preset's steps here.
    pub steps: Option<Vec<Step>>,
    /// The names of the preset's steps to leave out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub without: Option<Vec<String>>,
    /// Settings to change, by the name of the preset's step. Its other settings stay.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<std::collections::BTreeMap<String, serde_json::Value>>)]
    pub with: Option<Overrides>,
}

impl CleanSpec {
    /// Returns the steps of a resolved spec.
    pub fn steps(&self) -> &[Step] {
        self.steps.as_deref().unwrap_or_default()
    }

    /// Returns the corpora that the steps name.
    pub fn named_corpora(&self) -> Vec<InputRef> {
        let mut inputs = Vec::new();
        for (index, step) in self.steps().iter().enumerate() {
            for (pointer, name) in step.settings().corpora() {
                inputs.push(InputRef::corpus(name, self.pointer_to(index) + &pointer));
            }
        }
        inputs
    }

    pub fn named_models(&self) -> Vec<InputRef> {
        let input = |(index, step): (usize, &Step)| {
            Some(InputRef::model(step.settings().model()?, self.pointer_to(index) + "/model"))
        };
        self.steps().iter().enumerate().filter_map(input).collect()
    }

    /// Checks the steps against the server's commands, and against those of their models that are
    /// among `models`. Returns where tasks find both.
    pub(super) fn model_files(
        &self,
        store: &Store,
        environment: &Environment,
        models: &NamedModels,
    ) -> Result<ModelFiles> {
        let folder = environment.embedding_model.clone();
        let mut files = ModelFiles { folder, device: environment.device, ..Default::default() };
        for (index, step) in self.steps().iter().enumerate() {
            let within = |error: Error| error.within(&self.pointer_to(index));
            if let Some(object) = step.settings().model().and_then(|name| models.get(name)) {
                let info = ModelInfo::read(store, object)?;
                step.settings().check_model(&info).map_err(within)?;
                files.berts.extend(info.is_bert().then_some(index));
                files.named.push((index, object.clone()));
            }
            if let Step::External(step) = step {
                let command = environment.step_commands.find(&step.name).map_err(within)?;
                files.commands.push((index, command.clone()));
            }
        }
        Ok(files)
    }

    /// Returns the pointer to where the request has the settings of the step at `index`.
    fn pointer_to(&self, index: usize) -> String {
        match self.steps()[index].name() {
            name if self.with.as_ref().is_some_and(|with| with.contains_key(name)) => {
                format!("/clean/with/{name}")
            }
            name => format!("/clean/steps/{index}/{name}"),
        }
    }

    /// Checks the steps for cleaning `corpora`, and fills in those of the preset.
    pub fn resolve_for(&mut self, corpora: &[InputRef]) -> Result<()> {
        let adjustments = Adjustments::new(self.without.as_deref(), self.with.as_ref());
        let is_listed = self.steps.is_some();
        if !is_listed {
            self.steps = Some(adjustments.apply(*self.preset.get_or_insert_default())?);
        }
        for (index, step) in self.steps().iter().enumerate() {
            check_step(step, corpora).map_err(|error| error.within(&self.pointer_to(index)))?;
        }
        let steps = self.steps.get_or_insert_default();
        self.preset.unwrap_or_default().fill_in(steps);
        let detail = match self.preset {
            // Both are allowed where a release resolved them so. The listed steps are what runs.
            Some(preset) if is_listed && !adjustments.may_have_given(preset, steps) => {
                "These are not the preset's steps. Give `preset` or `steps`, not both.".into()
            }
            None if !adjustments.is_empty() => {
                "`without` and `with` adjust a preset. Leave them out, or leave `steps` out.".into()
            }
            _ if !(1..=MAX_STEPS).contains(&steps.len()) => format!(
                "List from 1 to {MAX_STEPS} steps, or leave `steps` out for the default preset."
            ),
            _ => return Ok(()),
        };
        Err(Error::invalid("/clean/steps", detail))
    }
}

fn check_step(step: &Step, corpora: &[InputRef]) -> Result<()> {
    step.check()?;
    let against = step.settings().against().map(|against| against.with_pointers("against"));
    match against
        .into_iter()
        .flatten()
        .find(|(_, name)| corpora.iter().any(|own| own.name == **name))
    {
        Some((pointer, name)) => Err(Error::invalid(
            pointer,
            format!(
                "`against` names `{name}` itself, which would remove every document. Name another \
                 corpus."
            ),
        )),
        None => Ok(()),
    }
}
