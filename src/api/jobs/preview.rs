//! Tries cleaning steps on a sample of a corpus.

use std::collections::HashMap;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::App;
use crate::api::corpora::documents;
use crate::api::http::extract::JsonBody;
use crate::api::http::memory::Memory;
use crate::clean::Step;
use crate::corpus::{Concatenation, Corpus};
use crate::error::{Code, Error, Result, check_within};
use crate::jobs::blocking;
use crate::name::Name;
use crate::operations::{CleanSpec, InputRef, NamedModels, Preview, input_corpora};
use crate::resource::ModelContents;

const DEFAULT_DOCUMENTS: usize = 1000;
const MAX_DOCUMENTS: usize = 10_000;
/// A BERT model takes a good part of a second for each document.
const MAX_EMBEDDED_DOCUMENTS: usize = 25;

/// The cleaning to try, and the corpus to sample.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"corpus": "web", "clean": {"preset": "web"}}))]
pub struct PreviewRequest {
    corpus: Option<Name>,
    /// In place of `corpus`, several that are read as one.
    corpora: Option<Vec<Name>>,
    /// As in a job. By default the `default` preset.
    #[serde(default)]
    clean: CleanSpec,
    /// The size of the sample: 1,000 by default, and at most 10,000. It also stops at 16 MiB of
    /// text and metadata.
    documents: Option<usize>,
}

/// What cleaning would do to a sample.
#[derive(Serialize, ToSchema)]
pub struct CleaningPreview {
    /// The settings, with every default filled in.
    clean: CleanSpec,
    #[serde(flatten)]
    preview: Preview,
}

/// Show what cleaning would do to a sample of a corpus.
///
/// The sample is the same each time, and is taken from all over the corpus. Nothing is stored.
#[utoipa::path(
    post,
    path = "/v1/preview",
    tag = "jobs",
    request_body = PreviewRequest,
    responses((status = 200, description = "The ledger, and examples.", body = CleaningPreview))
)]
pub async fn preview_cleaning(
    State(app): State<App>,
    Memory(memory): Memory,
    JsonBody(request): JsonBody<PreviewRequest>,
) -> Result<Json<CleaningPreview>> {
    let PreviewRequest { corpus, corpora, mut clean, documents } = request;
    let inputs = input_corpora(corpus.as_ref(), corpora.as_deref())?;
    if inputs.is_empty() {
        return Err(Error::invalid("/corpus", "The body lacks the field `corpus`."));
    }
    clean.resolve_for(&inputs)?;
    let mut wanted = documents.unwrap_or(DEFAULT_DOCUMENTS);
    check_within("documents", wanted, 1..=MAX_DOCUMENTS)?;
    let embeds_all = |step: &Step| match step {
        Step::Gibberish(step) => step.embed_all,
        _ => step.needs_embedding_model(),
    };
    if clean.steps().iter().any(embeds_all) {
        wanted = wanted.min(MAX_EMBEDDED_DOCUMENTS);
    }
    let mut parts = Vec::new();
    for input in inputs {
        parts.push(open(&app, input).await?);
    }
    let input = Concatenation::new(parts, corpora.is_some());
    let mut named = HashMap::new();
    for input in clean.named_corpora() {
        named.extend([open(&app, input).await?]);
    }
    let mut models = NamedModels::new();
    for InputRef { name, pointer, .. } in clean.named_models() {
        let found = app.catalog.contents::<ModelContents>(&name).await;
        let (object, contents) = found.map_err(|error| as_input(error, pointer))?;
        if contents.info.is_bert() {
            wanted = wanted.min(MAX_EMBEDDED_DOCUMENTS);
        }
        models.insert(name, object);
    }
    let environment =
        app.jobs.environment(clean.steps().iter().any(Step::needs_embedding_model)).await?;
    let permit = app.capacity.previews.acquire().await;
    blocking(move || {
        let _permit = permit;
        let preview =
            clean.preview(&app.store, environment, &memory, (&named, &models), &input, wanted)?;
        Ok(Json(CleaningPreview { clean, preview }))
    })
    .await
}

async fn open(app: &App, InputRef { name, pointer, .. }: InputRef) -> Result<(Name, Corpus)> {
    let corpus = documents::open(app, &name).await.map_err(|error| as_input(error, pointer))?;
    Ok((name, corpus))
}

/// What the body names is an input, as in a job, so a missing one is a 422.
fn as_input(error: Error, pointer: String) -> Error {
    if error.code == Code::NotFound { Code::UnknownInput.error(error).at(pointer) } else { error }
}
