//! A mix: several corpora, each with a weight.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::inputs::InputRef;
use crate::corpus::Corpus;
use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::name::Name;

const MAX_CORPORA: usize = 256;

/// One corpus of a mix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MixPart {
    pub corpus: Name,
    /// Its name in the results. By default, that of its corpus.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<Name>,
    /// The corpus's share of the bytes is this weight divided by the sum of the weights.
    pub weight: f64,
    /// Only the documents for which this is true.
    #[serde(rename = "where", skip_serializing_if = "Option::is_none")]
    pub condition: Option<Expression>,
}

/// A mix, and where the spec has it.
pub struct Mix {
    pub parts: Vec<MixPart>,
    pub pointer: &'static str,
}

impl Mix {
    pub fn inputs(self) -> Vec<InputRef> {
        let input = |(index, part): (usize, &MixPart)| {
            InputRef::corpus(&part.corpus, format!("{}/{index}/corpus", self.pointer))
        };
        self.parts.iter().enumerate().map(input).collect()
    }
}

pub fn check_mix(pointer: &str, mix: &[MixPart]) -> Result<()> {
    let entries =
        mix.iter().map(|part| (part.name.as_ref().or(Some(&part.corpus)), Some(part.weight)));
    check_mix_entries(pointer, &entries.collect::<Vec<_>>())
}

/// Checks each entry's name and weight. One without a name reads the job's corpus.
pub fn check_mix_entries(pointer: &str, mix: &[(Option<&Name>, Option<f64>)]) -> Result<()> {
    if !(1..=MAX_CORPORA).contains(&mix.len()) {
        let detail = format!("List from 1 to {MAX_CORPORA} corpora in `mix`.");
        return Err(Error::invalid(pointer, detail));
    }
    let mut seen = HashSet::new();
    for (index, (name, weight)) in mix.iter().enumerate() {
        if !seen.insert(name) {
            let name = name.map_or("The job's corpus".into(), |name| format!("`{name}`"));
            let detail = format!("{name} is listed twice. Give each entry a `name` of its own.");
            return Err(Error::invalid(format!("{pointer}/{index}/corpus"), detail));
        } else if weight.is_some_and(|weight| !(1e-12..=1e18).contains(&weight)) {
            let detail = "A `weight` must be over 0, as in 0.7.";
            return Err(Error::invalid(format!("{pointer}/{index}/weight"), detail));
        }
    }
    Ok(())
}

/// An opened corpus of a mix. A single corpus is a mix of one.
#[derive(Clone)]
pub struct WeightedCorpus {
    pub name: Name,
    /// The shares of a mix add up to 1.
    pub share: f64,
    pub corpus: Corpus,
    pub condition: Option<Expression>,
}

impl WeightedCorpus {
    pub fn alone(name: Name, corpus: Corpus) -> Self {
        Self { name, share: 1.0, corpus, condition: None }
    }

    /// Returns how many of a sample's `bytes` are to come from this corpus.
    pub fn budget(&self, bytes: u64) -> u64 {
        (bytes as f64 * self.share).round() as u64
    }

    pub fn text_bytes(&self) -> u64 {
        self.corpus.totals().text_bytes
    }
}
