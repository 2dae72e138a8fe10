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
            // A larger number stands for no limit, which is the default.
            ("model_max_length", _) => value.as_u64().map(Value::from),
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
