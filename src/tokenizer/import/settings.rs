//! Picks what to keep from the configuration that came with a tokenizer.

use serde_json::{Map, Value, json};

const LISTS: [&str; 2] = ["additional_special_tokens", "extra_special_tokens"];

/// Returns the chat template, the limit on length and the special tokens that have no [`Roles`]
/// field. An earlier one of `configs` takes precedence. A token for which `is_known` fails is left
/// out, since `transformers` would add it with an id that no model has.
///
/// [`Roles`]: crate::tokenizer::Roles
pub fn kept_settings(configs: &[Value], is_known: impl Fn(&str) -> bool) -> Map<String, Value> {
    let token = |value: &Value| {
        value
            .get("content")
            .unwrap_or(value)
            .as_str()
            .filter(|text| is_known(text))
            .map(Value::from)
    };
    let mut settings = Map::new();
    for (name, value) in configs.iter().filter_map(Value::as_object).flatten() {
        let kept = match (name.as_str(), value) {
            ("eos_token" | "pad_token" | "bos_token", _) => None,
            ("chat_template", Value::String(_) | Value::Array(_)) => Some(value.clone()),
            ("padding_side" | "truncation_side", Value::String(_)) => Some(value.clone()),
            ("model_max_length", _) => max_length(value).map(Value::from),
            (list, Value::Array(tokens)) if LISTS.contains(&list) && !tokens.is_empty() => {
                Some(tokens.iter().filter_map(token).collect())
            }
            (list, Value::Object(roles)) if LISTS.contains(&list) && !roles.is_empty() => {
                let known =
                    roles.iter().filter_map(|(role, text)| Some((role.clone(), token(text)?)));
                Some(json!(known.collect::<Map<_, _>>()))
            }
            _ if name.ends_with("_token") => token(value),
            _ => None,
        };
        if let Some(kept) = kept {
            settings.entry(name).or_insert(kept);
        }
    }
    settings
}

/// Reads a whole number, also as `512.0` or `"512"`. One that is too large for a `u64` stands for
/// no limit, which is the default.
fn max_length(value: &Value) -> Option<u64> {
    let number = value.as_f64().or_else(|| value.as_str()?.trim().parse().ok())?;
    let is_length = number.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&number);
    value.as_u64().or(is_length.then_some(number as u64))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_on_length_is_kept_however_it_is_written() {
        let kept = |length| {
            let configs = [json!({"model_max_length": length})];
            kept_settings(&configs, |_| true).remove("model_max_length")
        };
        for length in [json!(512), json!(512.0), json!("512")] {
            assert_eq!(kept(length), Some(json!(512)));
        }
        for no_limit in [json!(1e30), json!(-1), json!(null)] {
            assert_eq!(kept(no_limit), None);
        }
    }
}
