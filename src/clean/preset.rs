//! Named lists of steps.

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Step;

/// A named list of cleaning steps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Preset {
    /// The steps that are safe for text in any language, and for code in prose.
    #[default]
    Default,
    /// The classic recipe, in which `Café` becomes `cafe`.
    AsciiEnglish,
    /// `default`, with FineWeb's filters and `pii`.
    Web,
    /// Changes nothing in a kept file except secrets.
    Code,
}

impl Preset {
    pub fn steps(self) -> Vec<Step> {
        let steps = match self {
            Self::Default => {
                json!([
                    {"repair": {}}, {"normalize": {}}, {"repeats": {}}, {"gibberish": {}},
                    {"exact_dedup": {}}, {"near_dedup": {}},
                ])
            }
            // Gibberish is judged before folding takes its oddest characters away.
            Self::AsciiEnglish => json!([
                {"repair": {"quotes": true}},
                {"gibberish": {"method": "embedding"}},
                {"normalize": {"form": "nfkd", "strip_accents": true, "lowercase": true}},
                {"ascii": {}}, {"repeats": {}}, {"exact_dedup": {}}, {"near_dedup": {}},
            ]),
            Self::Web => json!([
                {"repair": {}}, {"normalize": {}}, {"repeats": {}}, {"gibberish": {}},
                {"gopher_repetition": {}}, {"gopher_quality": {}}, {"c4": {}}, {"fineweb": {}},
                {"pii": {}}, {"exact_dedup": {}}, {"near_dedup": {}},
            ]),
            // Word shingles would leave out the symbols, in which code differs.
            Self::Code => json!([
                {"pii": {"emails": false, "ip_addresses": false}},
                {"exact_dedup": {}}, {"near_dedup": {"shingle_unit": "character"}},
            ]),
        };
        let mut steps: Vec<Step> =
            serde_json::from_value(steps).expect("a test reads every preset");
        steps.iter_mut().for_each(Step::fill_in);
        steps
    }
}
