//! Divides a budget of tokens among sources.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Sets the weights from the sources' sizes in tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Balance {
    /// Every source gets the same, except those that reach `max_epochs` first (Chung et al. 2023).
    Unimax,
    /// A weight is the source's size to the power of one over this. 1 keeps the proportions.
    Temperature(f64),
}

/// What a source has to give.
pub struct Supply {
    pub epoch_tokens: u64,
    pub max_epochs: f64,
    /// If it is set, holds the index of the source's entry, and the weight that its sources share.
    pub weight: Option<(usize, f64)>,
}

impl Supply {
    pub fn max_tokens(&self) -> u64 {
        whole_tokens(self.epoch_tokens as f64 * self.max_epochs)
    }
}

/// Rounds down, but not for the error of a product such as 0.29 * 100.
fn whole_tokens(tokens: f64) -> u64 {
    (tokens * (1.0 + 1e-14)) as u64
}

pub struct Quotas {
    /// They add up to 1.
    pub weights: Vec<f64>,
    pub tokens: Vec<u64>,
    /// The largest budget that no source falls short of.
    pub largest_budget: u64,
}

impl Quotas {
    /// Without a `budget`, the largest one is divided. Without weights or `balance`, the sources keep
    /// their proportions.
    pub fn new(supplies: &[Supply], balance: Option<Balance>, budget: Option<u64>) -> Self {
        let shares = match balance {
            Some(Balance::Unimax) => unimax(supplies, budget),
            Some(Balance::Temperature(temperature)) => by_temperature(supplies, temperature),
            None => supplies.iter().map(|supply| given_weight(supply, supplies)).collect(),
        };
        let sum = shares.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let weights = shares.iter().map(|share| share / sum).collect_vec();
        let limits = supplies.iter().zip(&weights).filter(|(_, weight)| **weight > 0.0);
        let limits = limits.map(|(supply, weight)| supply.max_tokens() as f64 / weight);
        let largest = match balance {
            Some(Balance::Unimax) => supplies.iter().map(Supply::max_tokens).sum::<u64>() as f64,
            _ => limits.reduce(f64::min).unwrap_or(0.0),
        };
        let largest_budget = whole_tokens(largest);
        let divided = budget.map_or(largest, |budget| budget as f64);
        let fits = budget.is_none_or(|budget| budget <= largest_budget);
        let quota = |(supply, weight): (&Supply, &f64)| {
            whole_tokens(weight * divided).min(if fits { supply.max_tokens() } else { u64::MAX })
        };
        let tokens = supplies.iter().zip(&weights).map(quota).collect();
        Self { weights, tokens, largest_budget }
    }
}

/// The sources of one entry share its weight by their sizes.
fn given_weight(supply: &Supply, all: &[Supply]) -> f64 {
    let Some((_, weight)) = supply.weight else { return supply.epoch_tokens as f64 };
    let of_entry = all.iter().filter(|other| other.weight == supply.weight);
    let tokens: u64 = of_entry.map(|other| other.epoch_tokens).sum();
    weight * (supply.epoch_tokens as f64 / tokens.max(1) as f64)
}

fn by_temperature(supplies: &[Supply], temperature: f64) -> Vec<f64> {
    let largest = supplies.iter().map(|supply| supply.epoch_tokens).max().unwrap_or(0).max(1);
    let weight =
        |supply: &Supply| libm::pow(supply.epoch_tokens as f64 / largest as f64, 1.0 / temperature);
    supplies.iter().map(weight).collect()
}

/// From the smallest source on, each gets an equal part of what is left, or all that it has.
fn unimax(supplies: &[Supply], budget: Option<u64>) -> Vec<f64> {
    let mut left = budget.map_or(f64::INFINITY, |budget| budget as f64);
    let mut tokens = vec![0.0; supplies.len()];
    let rising = (0..supplies.len()).sorted_by_key(|index| supplies[*index].max_tokens());
    for (served, index) in rising.enumerate() {
        let equal_part = left / (supplies.len() - served) as f64;
        tokens[index] = equal_part.min(supplies[index].max_tokens() as f64);
        left -= tokens[index];
    }
    tokens
}
