//! Named lists of steps.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

use super::Step;

/// Lists the steps that each preset has had in any release, as a resolved spec spells them. Entries
/// are only ever added, since users keep such specs and submit them again.
static RELEASED: LazyLock<Vec<(Preset, Vec<Step>)>> = LazyLock::new(|| {
    let parse = |line| {
        let (preset, mut steps): (Preset, Vec<Step>) =
            serde_json::from_str(line).expect("a test reads every line");
        preset.fill_in(&mut steps);
        (preset, steps)
    };
    include_str!("released_presets.jsonl").lines().map(parse).collect()
});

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
    /// `extract`, and then `web`.
    Crawl,
}

impl Preset {
    /// Returns each list of steps that the preset has had in a release, including today's.
    pub fn released_steps(self) -> impl Iterator<Item = &'static [Step]> {
        RELEASED.iter().filter(move |(preset, _)| *preset == self).map(|(_, steps)| &steps[..])
    }

    /// Fills in the settings that `steps` lack, because an earlier release resolved them.
    pub fn fill_in(self, steps: &mut [Step]) {
        for step in steps {
            if let (Self::AsciiEnglish, Step::Repeats(repeats)) = (self, &mut *step) {
                repeats.only_decoration.get_or_insert(false);
            }
            step.fill_in();
        }
    }

    #[cfg(test)]
    pub fn steps(self) -> Vec<Step> {
        let mut steps = self.written_steps();
        self.fill_in(&mut steps);
        steps
    }

    /// Returns the steps before [`Self::fill_in`].
    pub fn written_steps(self) -> Vec<Step> {
        let steps = match self {
            Self::Default => {
                json!([
                    {"repair": {}}, {"normalize": {}}, {"repeats": {}}, {"gibberish": {}},
                    {"exact_dedup": {}}, {"near_dedup": {"ignore_licence": true}},
                ])
            }
            // Gibberish is judged before folding takes its oddest characters away.
            Self::AsciiEnglish => json!([
                {"repair": {"quotes": true}},
                {"gibberish": {"method": "embedding"}},
                {"normalize": {"form": "nfkd", "strip_accents": true, "lowercase": true}},
                {"ascii": {}}, {"repeats": {"only_decoration": false}},
                {"exact_dedup": {}}, {"near_dedup": {}},
            ]),
            Self::Web => json!([
                {"repair": {}}, {"normalize": {}}, {"repeats": {}}, {"gibberish": {}},
                {"gopher_repetition": {}}, {"gopher_quality": {}}, {"c4": {}}, {"fineweb": {}},
                {"pii": {}}, {"exact_dedup": {}}, {"near_dedup": {}},
            ]),
            Self::Crawl => json!([{"extract": {}}]),
            // Word shingles would leave out the symbols, in which code differs.
            Self::Code => json!([
                {"pii": {"emails": false, "ip_addresses": false}},
                {"exact_dedup": {}},
                {"near_dedup": {"shingle_unit": "character", "ignore_licence": true}},
            ]),
        };
        let mut steps: Vec<_> = serde_json::from_value(steps).expect("a test reads every preset");
        if self == Self::Crawl {
            steps.extend(Self::Web.written_steps());
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use super::Preset::*;

    #[test]
    fn the_steps_of_every_preset_are_on_record() {
        for preset in [Default, AsciiEnglish, Web, Code, Crawl] {
            let line = serde_json::json!([preset, preset.steps()]);
            let is_on_record = preset.released_steps().any(|steps| steps == preset.steps());
            assert!(is_on_record, "add to released_presets.jsonl:\n{line}");
        }
    }
}
