//! Reshapes what utoipa derives, so that generators make types that are pleasant to use.

use heck::ToUpperCamelCase;
use itertools::Itertools;
use serde_json::{Map, Value, json};

const SCHEMAS: &str = "#/components/schemas/";
/// Describes the parameters that many routes have in common.
const PARAMETERS: [(&str, &str); 5] = [
    ("corpus", "The corpus's name."),
    ("name", "Its name."),
    ("id", "The job's id."),
    ("limit", "The most items in a page: 100 by default, and never over 1,000."),
    ("cursor", "The `next_cursor` of the page before."),
];

pub fn reshape(document: &mut Value) {
    let schemas = document["components"]["schemas"].take().as_object().cloned().unwrap_or_default();
    let schemas = schemas.into_iter().map(|(name, mut schema)| {
        name_variants(&name, &mut schema);
        describe_defaults(&mut schema);
        if let Some(item) = name.strip_prefix("Page_") {
            schema["properties"]["items"]["items"] = json!({"$ref": format!("{SCHEMAS}{item}")});
        }
        (page_name(&name), schema)
    });
    document["components"]["schemas"] = Map::from_iter(schemas).into();
    each_object(document, &|object| {
        // Specs come back in answers, and answers may gain fields. The server still refuses unknown
        // fields in a request.
        object.retain(|key, value| key != "additionalProperties" || *value != false);
        if let Some(Value::String(target)) = object.get_mut("$ref") {
            *target = format!("{SCHEMAS}{}", page_name(target.trim_start_matches(SCHEMAS)));
        }
        // Generators know no other type of bytes.
        if let Some(binary) =
            object.values().find(|body| body["schema"]["format"] == "binary").cloned()
        {
            object.entry("application/octet-stream").or_insert(binary);
        }
        let parameter = object.get("in").and(object.get("name"));
        if let Some((_, text)) =
            PARAMETERS.iter().find(|(name, _)| parameter.is_some_and(|its| its == name))
        {
            object.entry("description").or_insert(json!(text));
        }
    });
}

fn page_name(name: &str) -> String {
    name.strip_prefix("Page_").map_or(name.into(), |item| format!("{item}Page"))
}

/// Joins an enum's plain variants into one string type, and titles each of the others after its
/// only field.
fn name_variants(name: &str, schema: &mut Value) {
    let Some(Value::Array(variants)) = schema.get_mut("oneOf") else { return };
    let (plain, mut others): (Vec<_>, Vec<_>) =
        variants.drain(..).partition(|variant| variant["type"] == "string");
    for variant in &mut others {
        let field = variant["required"][0].as_str().unwrap_or_default();
        variant["title"] = json!(format!("{}{name}", field.to_upper_camel_case()));
    }
    if !plain.is_empty() {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let lines = plain
            .iter()
            .map(|variant| {
                format!("- `{}`: {}", text(&variant["enum"][0]), text(&variant["description"]))
            })
            .join("\n");
        let values = plain.iter().map(|variant| &variant["enum"][0]).collect_vec();
        variants.push(json!({
            "title": format!("{name}Name"),
            "type": "string",
            "enum": values,
            "description": lines,
        }));
    }
    variants.extend(others);
}

/// Moves each `default` into its field's description. Given a `default`, TypeScript's generator
/// makes the field required, and Python's always sends it.
fn describe_defaults(schema: &mut Value) {
    let fields = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, field) in fields {
        each_object(field, &|field| {
            if let Some(default) =
                field.shift_remove("default").filter(|default| !default.is_null())
            {
                let text = field.get("description").and_then(Value::as_str).unwrap_or_default();
                field.insert(
                    "description".into(),
                    format!("{text} By default `{default}`.").trim_start().into(),
                );
            }
        });
    }
}

fn each_object(value: &mut Value, change: &impl Fn(&mut Map<String, Value>)) {
    match value {
        Value::Object(members) => {
            change(members);
            members.values_mut().for_each(|member| each_object(member, change));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| each_object(item, change)),
        _ => {}
    }
}
