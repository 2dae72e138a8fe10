//! The parts of the OpenAPI document that no single route owns.

mod for_clients;

use std::collections::HashSet;

use heck::ToUpperCamelCase;
use itertools::Itertools;
use serde_json::{Value, json};
use utoipa::OpenApi;

use super::http::access::is_open;
use super::http::problem::{PROBLEM_JSON, Problem};
use crate::clean::Step;
use crate::error::Code;

#[derive(OpenApi)]
#[openapi(
    info(title = "corpusmill", description = "Turns raw text into LLM pre-training data."),
    components(schemas(Problem, crate::pack::Split, crate::clean::StepOptions)),
    tags(
        (name = "corpora", description = "Documents, as they were uploaded or cleaned."),
        (name = "jobs", description = "Cleaning, training, evaluating and packing."),
        (name = "tokenizers", description = "Tokenizers, trained or imported."),
        (name = "datasets", description = "Packed token sequences."),
        (name = "models", description = "Classifiers, trained or imported."),
        (name = "service", description = "Probes and metrics."),
    )
)]
struct Base;

pub fn base() -> utoipa::openapi::OpenApi {
    Base::openapi()
}

/// Returns the method and path of each route under `/v1` that has no query parameter.
pub fn routes_without_query(described: &utoipa::openapi::OpenApi) -> HashSet<(String, String)> {
    let paths = json!(described.paths);
    let mut routes = HashSet::new();
    for (path, item) in
        paths.as_object().into_iter().flatten().filter(|(path, _)| path.starts_with("/v1"))
    {
        for (method, operation) in item.as_object().into_iter().flatten() {
            let mut parameters = operation["parameters"].as_array().into_iter().flatten();
            if !parameters.any(|parameter| parameter["in"] == "query") {
                routes.insert((method.to_uppercase(), path.clone()));
            }
        }
    }
    routes
}

/// Returns the document as it is served.
pub fn document(described: utoipa::openapi::OpenApi) -> String {
    let mut document = json!(described);
    let problem = json!({
        "description": "A problem document.",
        "content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}},
    });
    let mut paths = serde_json::Map::new();
    for (path, mut item) in document["paths"].take().as_object().cloned().unwrap_or_default() {
        for operation in item.as_object_mut().into_iter().flat_map(|item| item.values_mut()) {
            operation["responses"]["default"] = problem.clone();
            if is_open(&path) {
                operation["security"] = json!([]);
            }
        }
        // The star lets axum match slashes, and means nothing to OpenAPI.
        paths.insert(path.replace("{*", "{"), item);
    }
    document["paths"] = paths.into();
    // The empty choice is for a server that has no token.
    document["security"] = json!([{"token": []}, {}]);
    document["components"]["securitySchemes"] = json!({"token": {
        "type": "http",
        "scheme": "bearer",
        "description": "The server's `--token` or `--read-token`.",
    }});

    let schemas = &mut document["components"]["schemas"];
    let codes =
        Code::ALL.iter().map(|code| format!("`{}` ({})", code.name(), code.status())).join(", ");
    schemas["Problem"]["properties"]["code"]["description"] =
        format!("One of {codes}. Later releases may add more.").into();
    add_step_options(&mut document["components"]["schemas"]);
    for_clients::reshape(&mut document);
    format!("{document:#}\n")
}

/// Lists the settings that every step takes among each step's own, where a request has them.
fn add_step_options(schemas: &mut Value) {
    let options = schemas.as_object_mut().and_then(|all| all.shift_remove("StepOptions"));
    let options =
        options.unwrap_or_default()["properties"].as_object().cloned().unwrap_or_default();
    for step in Step::NAMES {
        for (name, option) in &options {
            schemas[step.to_upper_camel_case()]["properties"][name] = option.clone();
        }
    }
}
