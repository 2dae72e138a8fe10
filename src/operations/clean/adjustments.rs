//! Applies `without` and `with` to a preset.

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use crate::clean::{Preset, Step};
use crate::error::{Error, Result, excerpt};

/// Holds settings by the name of their step.
pub type Overrides = IndexMap<String, Map<String, Value>>;

pub struct Adjustments {
    without: Vec<String>,
    with: Overrides,
}

impl Adjustments {
    pub fn new(without: Option<&[String]>, with: Option<&Overrides>) -> Self {
        Self {
            without: without.unwrap_or_default().into(),
            with: with.cloned().unwrap_or_default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.without.is_empty() && self.with.is_empty()
    }

    fn keeps(&self, step: &Step) -> bool {
        !self.without.iter().any(|name| name == step.name())
    }

    /// Returns the preset's steps, adjusted. Defaults that follow from other settings are not
    /// filled in yet, so a new `threshold` gets its own bands.
    pub fn apply(&self, preset: Preset) -> Result<Vec<Step>> {
        let mut steps = preset.written_steps();
        for (index, name) in self.without.iter().enumerate() {
            check_has(&steps, name).map_err(|error| error.at(format!("/clean/without/{index}")))?;
        }
        steps.retain(|step| self.keeps(step));
        if steps.is_empty() {
            return Err(Error::invalid("/clean/without", "`without` leaves no step."));
        }
        for name in self.with.keys() {
            let pointer = format!("/clean/with/{}", name.replace('~', "~0").replace('/', "~1"));
            check_has(&steps, name).map_err(|error| error.at(pointer))?;
        }
        steps.iter().map(|step| self.adjusted(step)).collect()
    }

    fn adjusted(&self, step: &Step) -> Result<Step> {
        let mut json = json!(step);
        for (setting, value) in self.with.get(step.name()).into_iter().flatten() {
            json[step.name()][setting] = value.clone();
        }
        serde_path_to_error::deserialize(json).map_err(|error| {
            let place = error.path().to_string();
            let pointer = place.replace(['.', '['], "/").replace(']', "");
            let detail = format!("`clean.with.{place}` is invalid: {}.", error.inner());
            Error::invalid(format!("/clean/with/{pointer}"), detail)
        })
    }

    /// Returns whether this or an earlier release could have resolved the preset to `steps`.
    pub fn may_have_given(&self, preset: Preset, steps: &[Step]) -> bool {
        let matches = |released: &Step, step: &Step| match self.with.contains_key(step.name()) {
            true => released.name() == step.name() && self.adjusted(step).as_ref() == Ok(step),
            false => released == step,
        };
        let names_them = self.with.keys().all(|name| check_has(steps, name).is_ok());
        names_them
            && preset.released_steps().any(|released| {
                let kept = released.iter().filter(|step| self.keeps(step)).collect_vec();
                kept.len() == steps.len() && kept.iter().zip(steps).all(|(a, b)| matches(a, b))
            })
    }
}

fn check_has(steps: &[Step], name: &str) -> Result<()> {
    if steps.iter().any(|step| step.name() == name) {
        return Ok(());
    }
    let detail = format!(
        "`{}` is not among the preset's steps, which here are {}. To add a step, list `steps`.",
        excerpt(name, 40),
        steps.iter().map(Step::name).join(", ")
    );
    Err(Error::invalid("", detail))
}
