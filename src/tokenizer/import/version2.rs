//! Converts format 2.0 of `tokenizer.json`, which `tokenizers` 1.0 writes, to format 1.0.

use serde_json::{Map, Value, json};

use super::builder::Converted;
use super::fancy_regex::to_oniguruma;
use super::invalid;
use crate::error::Result;
use crate::tokenizer::files::byte_level::{byte_level, isolate, prefix_space, sequence};
use crate::tokenizer::files::schema::{File, steps};
use crate::tokenizer::split::GPT2;

pub fn convert(text: &str) -> Result<Converted> {
    let unreadable = |error| invalid(format!("The file of format 2.0 cannot be read: {error}."));
    let typed: File = serde_json::from_str(text).map_err(unreadable)?;
    let mut file: Map<String, Value> = serde_json::from_str(text).map_err(unreadable)?;
    let config = file.shift_remove("role_to_token").unwrap_or_default();
    let piece_normalizer = file.shift_remove("piece_normalizer").unwrap_or_default();
    let mut file = Value::from(file);
    file["version"] = json!("1.0");
    let is_byte_level = take(&mut file["model"], "byte_level") == true;
    if typed.model.kind() == "WordPiece" && typed.model.max_input_chars_per_word.is_none() {
        file["model"]["max_input_chars_per_word"] = json!(u32::MAX);
    }
    for token in file.get_mut("added_tokens").and_then(Value::as_array_mut).into_iter().flatten() {
        take(token, "control");
    }
    for part in ["normalizer", "pre_tokenizer", "decoder"] {
        convert_part(&mut file[part])?;
    }
    let cuts = steps(&file["pre_tokenizer"]).into_iter().filter(|cut| !cut.is_null()).cloned();
    let cuts = with_piece_normalizer(cuts.collect(), &piece_normalizer, is_byte_level, &mut file)?;
    file["pre_tokenizer"] = sequence("pretokenizers", cuts);
    file["post_processor"] = template(&file);
    Ok(Converted { file, config })
}

fn take(object: &mut Value, field: &str) -> Value {
    object.as_object_mut().and_then(|fields| fields.shift_remove(field)).unwrap_or_default()
}

/// Converts the regexes anywhere in `part`, and fills in the fields that format 1.0 requires.
fn convert_part(part: &mut Value) -> Result<()> {
    if let Some(pattern) = part["Regex"]["pattern"].as_str() {
        let is_fancy = part["Regex"]["syntax"] != "oniguruma";
        part["Regex"] = json!(if is_fancy { to_oniguruma(pattern)? } else { pattern.into() });
    }
    let defaults = match part["type"].as_str() {
        Some("Split") => json!({"behavior": "Isolated", "invert": false}),
        Some("Digits") => json!({"individual_digits": false}),
        Some("ByteLevel") => byte_level(),
        _ => json!({}),
    };
    match part {
        Value::Array(items) => items.iter_mut().try_for_each(convert_part),
        Value::Object(fields) => {
            for (name, value) in defaults.as_object().into_iter().flatten() {
                fields.entry(name).or_insert(value.clone());
            }
            fields.values_mut().try_for_each(convert_part)
        }
        _ => Ok(()),
    }
}

/// Returns the steps of a pre-tokenizer that also does what format 2.0 has moved out of it: writing
/// spaces, and spelling bytes.
fn with_piece_normalizer(
    mut cuts: Vec<Value>,
    normalizer: &Value,
    is_byte_level: bool,
    file: &mut Value,
) -> Result<Vec<Value>> {
    let mut last = byte_level();
    last["use_regex"] = json!(is_byte_level && cuts.pop_if(|cut| *cut == isolate(GPT2)).is_some());
    match normalizer["type"].as_str() {
        None => {}
        Some("PrefixSpace") if is_byte_level && cuts.is_empty() => {
            last["add_prefix_space"] = json!(true)
        }
        Some("PrefixSpace") => cuts.insert(0, prefix_space()),
        Some("Metaspace") => {
            let replacement = &normalizer["replacement"];
            let at_spaces = json!({"type": "Split", "pattern": {"String": replacement},
                                   "behavior": "MergedWithNext", "invert": false});
            let splits = cuts.first() == Some(&at_spaces);
            let collapses = normalizer["whitespace_match"] == "any_unicode";
            if collapses && (!splits || normalizer["prepend"] != "always") {
                return Err(invalid(
                    "Format 1.0, which `transformers` reads, can match `any_unicode` white space \
                     only if every word gets a prefix and is cut off.",
                ));
            }
            let first = collapses.then(|| json!({"type": "WhitespaceSplit"}));
            let steps =
                first.into_iter().chain([metaspace(replacement, &normalizer["prepend"], splits)]);
            cuts.splice(..usize::from(splits), steps);
        }
        Some(other) => return Err(invalid(format!("The piece normalizer `{other}` is unknown."))),
    }
    if is_byte_level {
        cuts.push(last);
        if file["decoder"].is_null() {
            file["decoder"] = byte_level();
        }
    }
    Ok(cuts)
}

fn metaspace(replacement: &Value, prepend: &Value, split: bool) -> Value {
    json!({"type": "Metaspace", "replacement": replacement, "prepend_scheme": prepend,
           "split": split})
}

/// Returns the post-processor with a name for each id that it adds, which format 1.0 requires.
fn template(file: &Value) -> Value {
    let processor = &file["post_processor"];
    if processor.is_null() {
        return Value::Null;
    }
    let added = file["added_tokens"].as_array().into_iter().flatten();
    let name = |id: &Value| {
        let content = added.clone().find(|token| token["id"] == *id).map(|token| &token["content"]);
        let in_model =
            || file["model"]["vocab"].as_object()?.iter().find(|(_, other)| *other == id);
        let spelled = content.and_then(Value::as_str).or_else(|| Some(in_model()?.0));
        spelled.map_or_else(|| id.to_string(), String::from)
    };
    let mut specials = Map::new();
    let mut convert = |pieces: &Value| {
        let mut converted = Vec::new();
        for piece in pieces.as_array().into_iter().flatten() {
            let type_id = piece["type_id"].as_u64().unwrap_or(0);
            converted.extend(
                piece.get("seq").map(|id| json!({"Sequence": {"id": id, "type_id": type_id}})),
            );
            for id in piece["ids"].as_array().into_iter().flatten() {
                let name = name(id);
                converted.push(json!({"SpecialToken": {"id": name, "type_id": type_id}}));
                specials.insert(name.clone(), json!({"id": name, "ids": [id], "tokens": [name]}));
            }
        }
        converted
    };
    let single = convert(&processor["single"]);
    let pair = convert(&processor["pair"]);
    json!({"type": "TemplateProcessing", "single": single, "pair": pair,
           "special_tokens": specials})
}
