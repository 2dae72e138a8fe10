//! What a profile tells its reader.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Profile {
    pub documents: u64,
    /// The lengths of the texts, in code points.
    pub text_chars: Distribution,
    /// Nested fields have dots in their names. Those that more documents have come first.
    pub fields: Vec<FieldProfile>,
    /// The commonest hosts of the addresses in `url`.
    pub top_hosts: Vec<ValueCount>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct FieldProfile {
    pub name: String,
    /// The commonest of `types`, or `null` if the field never has a value.
    #[serde(rename = "type")]
    pub main_type: String,
    /// How many documents have a `number`, `string`, `boolean`, `list` or `object` here.
    pub types: BTreeMap<String, u64>,
    /// How many documents have a value that is not null.
    pub documents: u64,
    /// Their share of all documents.
    pub presence: f64,
    /// How many different values there are. Those of a list are its items.
    pub distinct: u64,
    /// The quantiles of the values that are numbers.
    pub quantiles: Option<Distribution>,
    /// The first and the last of the strings in byte order, which for ISO dates is that of time.
    pub string_range: Option<Vec<serde_json::Value>>,
    /// The commonest values, with the commonest first.
    pub top_values: Vec<ValueCount>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct ValueCount {
    /// Text is cut after 100 characters.
    pub value: serde_json::Value,
    pub documents: u64,
}

/// `p90` is the least value that 90% of the values do not exceed, and so on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Distribution {
    pub mean: f64,
    pub min: f64,
    pub p1: f64,
    pub p5: f64,
    pub p10: f64,
    pub p25: f64,
    pub p50: f64,
    pub p75: f64,
    pub p90: f64,
    pub p95: f64,
    pub p99: f64,
    pub max: f64,
}

impl Distribution {
    pub const PERCENTS: [u64; 11] = [0, 1, 5, 10, 25, 50, 75, 90, 95, 99, 100];

    /// Takes the value at each of the [`PERCENTS`](Self::PERCENTS).
    pub fn new(mean: f64, values: [f64; 11]) -> Self {
        let [min, p1, p5, p10, p25, p50, p75, p90, p95, p99, max] = values;
        Self { mean, min, p1, p5, p10, p25, p50, p75, p90, p95, p99, max }
    }

    pub fn values(&self) -> [f64; 11] {
        let Self { mean: _, min, p1, p5, p10, p25, p50, p75, p90, p95, p99, max } = *self;
        [min, p1, p5, p10, p25, p50, p75, p90, p95, p99, max]
    }
}
