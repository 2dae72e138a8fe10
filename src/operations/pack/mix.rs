//! The settings that make `pack` a blend.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::spec::PackSpec;
use crate::error::{Error, Result, check_within};
use crate::expression::{Expression, FieldExpression};
use crate::name::Name;
use crate::operations::shared::{InputRef, MixPart, check_mix_entries};
use crate::pack::blend::{Balance, Fim};
use crate::pack::{Rows, Strategy};

const MAX_EPOCHS: f64 = 1000.0;
/// Floats hold every whole number up to here.
const MAX_TOKENS: u64 = 1 << 53;

/// One entry of a blend. A setting that it leaves out is that of `pack`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BlendEntry {
    /// By default, the job's own corpus, after any `clean`.
    pub corpus: Option<Name>,
    /// The source's name in the results. By default, that of its corpus.
    pub name: Option<Name>,
    /// Its share of the `train` split's tokens is this divided by the sum of the weights.
    pub weight: Option<f64>,
    /// Only the documents for which this is true.
    #[serde(rename = "where")]
    pub condition: Option<Expression>,
    /// Each value of this field is a source of its own.
    pub by: Option<FieldExpression>,
    /// How often the source may be gone through.
    pub max_epochs: Option<f64>,
    /// How many times each document is in one epoch.
    pub repeat: Option<Expression>,
    pub fim: Option<Fim>,
}

impl From<MixPart> for BlendEntry {
    fn from(MixPart { corpus, name, weight, condition }: MixPart) -> Self {
        Self { corpus: Some(corpus), name, weight: Some(weight), condition, ..Self::default() }
    }
}

impl PackSpec {
    /// Returns the settings that `pack` has for all entries.
    fn defaults(&self) -> BlendEntry {
        BlendEntry {
            condition: self.condition.clone(),
            by: self.by.clone(),
            max_epochs: self.max_epochs,
            repeat: self.repeat.clone(),
            fim: self.fim.clone(),
            ..BlendEntry::default()
        }
    }

    /// Returns whether anything but each document once, in order, is asked for.
    pub fn is_blend(&self) -> bool {
        self.mix.is_some()
            || self.tokens.is_some()
            || self.balance.is_some()
            || self.defaults() != BlendEntry::default()
    }

    /// Returns `entry` with the settings of `pack` where it has none.
    pub(super) fn with_defaults(&self, entry: BlendEntry) -> BlendEntry {
        let defaults = self.defaults();
        BlendEntry {
            condition: entry.condition.or(defaults.condition),
            by: entry.by.or(defaults.by),
            max_epochs: entry.max_epochs.or(defaults.max_epochs),
            repeat: entry.repeat.or(defaults.repeat),
            fim: entry.fim.or(defaults.fim),
            ..entry
        }
    }

    /// Returns the settings of `pack` and those of each entry, with the pointers to them.
    fn entries_as_written(&self) -> impl Iterator<Item = (String, BlendEntry)> {
        let listed = self.mix.iter().flatten().cloned().enumerate();
        let listed = listed.map(|(index, entry)| (format!("/pack/mix/{index}"), entry));
        [("/pack".into(), self.defaults())].into_iter().chain(listed)
    }

    /// Returns each `fim`, with the pointer to it.
    pub(super) fn fims(&self) -> impl Iterator<Item = (String, Fim)> {
        self.entries_as_written()
            .filter_map(|(pointer, entry)| Some((pointer + "/fim", entry.fim?)))
    }

    /// Returns whether an entry reads the job's own corpus.
    pub(super) fn reads_own_corpus(&self) -> bool {
        self.mix.as_ref().is_none_or(|mix| mix.iter().any(|entry| entry.corpus.is_none()))
    }

    pub(super) fn mix_inputs(&self) -> Vec<InputRef> {
        let input = |(pointer, entry): (String, BlendEntry)| {
            Some(InputRef::corpus(&entry.corpus?, pointer + "/corpus"))
        };
        self.entries_as_written().filter_map(input).collect()
    }

    pub(super) fn check_blend(&self) -> Result<()> {
        let tokens = check_within("tokens", self.tokens.unwrap_or(1), 1..=MAX_TOKENS);
        tokens.map_err(|error| error.within("/pack"))?;
        if let Some(Balance::Temperature(temperature)) = self.balance {
            let checked = check_within("temperature", temperature, 0.1..=1e6);
            checked.map_err(|error| error.within("/pack/balance"))?;
        }
        for (pointer, entry) in self.entries_as_written() {
            let checked =
                check_within("max_epochs", entry.max_epochs.unwrap_or(1.0), 1e-6..=MAX_EPOCHS);
            checked.map_err(|error| error.within(&pointer))?;
        }
        for (pointer, fim) in self.fims() {
            fim.check(self.sequence_length).map_err(|error| error.within(&pointer))?;
            if self.format().get().rows() == Rows::Packed && self.strategy == Strategy::Concatenate
            {
                let detail = "`concatenate` would cut the examples of `fim`. Use `best_fit`.";
                return Err(Error::invalid("/pack/strategy", detail));
            }
        }
        self.mix.as_deref().map_or(Ok(()), |mix| self.check_mix(mix))
    }

    fn check_mix(&self, mix: &[BlendEntry]) -> Result<()> {
        let named =
            mix.iter().map(|entry| (entry.name.as_ref().or(entry.corpus.as_ref()), entry.weight));
        check_mix_entries("/pack/mix", &named.collect_vec())?;
        let (wanted, detail) = match self.balance {
            Some(_) => {
                (false, "`balance` sets the weights. Leave this `weight` out, or `balance`.")
            }
            None if mix.len() == 1 => return Ok(()),
            None => (true, "This entry has no `weight`. Give each one, or set `pack.balance`."),
        };
        match mix.iter().position(|entry| entry.weight.is_some() != wanted) {
            Some(index) => Err(Error::invalid(format!("/pack/mix/{index}/weight"), detail)),
            None => Ok(()),
        }
    }
}
