//! Writes down what the quality filters measure, so that thresholds can be chosen afterwards.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{C4, Fineweb, Gibberish, GopherQuality, GopherRepetition};
use crate::clean::rules::{Meter, ratio};
use crate::clean::{Judge, Page, Settings, StepContext, Verdict, page_by_page};
use crate::error::Result;

/// These signals are counts, and are written as integers. The others are always floats.
const COUNTS: [&str; 8] = [
    "chars",
    "trimmed_chars",
    "words",
    "spaced_words",
    "stop_words",
    "sentences",
    "lorem_ipsum",
    "curly_bracket",
];

/// Sets `signals.chars`, `signals.words` and every value that the quality filters measure.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Signals {}

impl Settings for Signals {
    fn can_remove(&self) -> bool {
        false
    }

    fn judge<'a>(&'a self, context: StepContext<'a>) -> Judge<'a> {
        page_by_page(move |page| {
            let measured = measure(page, context)?;
            Ok(Verdict::annotate(page, |fields| {
                fields.edit_object("signals", |signals| {
                    for (name, value) in measured {
                        let is_count = COUNTS.contains(&name.as_str());
                        signals.set(
                            &name,
                            if is_count { format!("{value}") } else { format!("{value:?}") },
                        );
                    }
                })
            }))
        })
    }
}

fn measure(page: &Page, context: StepContext) -> Result<Vec<(String, f64)>> {
    let mut meter = Meter { recorded: Some(Vec::new()) };
    meter.measure("chars", page.chars() as f64);
    meter.measure("trimmed_chars", page.text.trim().chars().count() as f64);
    let ascii = page.text.bytes().filter(u8::is_ascii).count();
    meter.measure("non_ascii", ratio(page.chars() - ascii, page.chars()));
    // Only a blank text fails while values are recorded, and it has none of that filter's signals.
    let _ = GopherQuality::default().rules(page, &mut meter);
    let _ = GopherRepetition::default().rules(page, &mut meter);
    let _ = Fineweb::default().rules(page, &mut meter);
    C4::default().measure(page, &mut meter);
    Gibberish::default().measure(context, page, &mut meter)?;
    Ok(meter.recorded.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::clean::tests::meta_after;

    #[test]
    fn every_value_is_measured_although_the_first_rule_fails() {
        let meta =
            meta_after(json!([{"signals": {}}]), "The café is {shut}.\n- To # be", r#"{"a":1}"#);
        let meta: Value = serde_json::from_str(&meta).unwrap();
        let expected = json!({
            "chars": 29, "words": 6, "stop_words": 1, "bullet_lines": 0.5, "punctuated_lines": 0.5,
            "curly_bracket": 1, "lorem_ipsum": 0, "sentences": 2, "repeated_10_grams": 0.0,
        });
        for (name, value) in expected.as_object().unwrap() {
            assert_eq!((name, &meta["signals"][name]), (name, value));
        }
        assert_eq!(meta["a"], 1);
    }
}
