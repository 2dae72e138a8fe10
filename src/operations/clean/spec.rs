//! The settings of `clean`.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clean::{Comparison, Preset, Step};
use crate::error::{Error, Result};
use crate::name::Name;
use crate::operations::shared::InputRef;

const MAX_STEPS: usize = 64;

/// A preset or a list of steps. With neither, the `default` preset is used.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct CleanSpec {
    pub preset: Option<Preset>,
    /// They run in this order. A resolved spec lists its preset's steps here.
    pub steps: Option<Vec<Step>>,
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
                let pointer = format!("/clean/steps/{index}/{}{pointer}", step.name());
                inputs.push(InputRef::corpus(name, pointer));
            }
        }
        inputs
    }

    /// Checks the steps for cleaning `corpus`, and fills in those of the preset.
    pub fn resolve_for(&mut self, corpus: &Name) -> Result<()> {
        for (index, step) in self.steps().iter().enumerate() {
            let pointer = format!("/clean/steps/{index}/{}", step.name());
            let settings = step.settings();
            settings.check().map_err(|error| error.within(&pointer))?;
            if settings.comparison().and_then(Comparison::against) == Some(corpus) {
                let detail = format!(
                    "`against` names `{corpus}` itself, which would remove every document. Name \
                     another corpus."
                );
                return Err(Error::invalid(format!("{pointer}/against"), detail));
            }
        }
        if let Some(steps) = &mut self.steps {
            self.preset.unwrap_or_default().fill_in(steps);
        }
        match (self.preset, &self.steps) {
            (preset, None) => {
                self.preset = Some(preset.unwrap_or_default());
                self.steps = self.preset.map(Preset::steps);
            }
            // Both are allowed where a release resolved them so. The listed steps are what runs.
            (Some(preset), Some(steps)) if !preset.has_had(steps) => {
                return Err(Error::invalid(
                    "/clean/steps",
                    "These are not the preset's steps. Give `preset` or `steps`, not both.",
                ));
            }
            (_, Some(steps)) if !(1..=MAX_STEPS).contains(&steps.len()) => {
                return Err(Error::invalid(
                    "/clean/steps",
                    format!(
                        "List from 1 to {MAX_STEPS} steps, or leave `steps` out for the default \
                         preset."
                    ),
                ));
            }
            _ => {}
        }
        Ok(())
    }
}
