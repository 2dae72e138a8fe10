//! Tries cleaning steps on a sample of a corpus.

use std::collections::HashMap;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::api::App;
use crate::api::corpora::documents;
use crate::api::http::extract::{self, MIB};
use crate::api::http::memory::Memory;
use crate::clean::Step;
use crate::corpus::Corpus;
use crate::error::{Code, Result, check_within};
use crate::jobs::blocking;
use crate::name::Name;
use crate::operations::{CleanSpec, Preview};

const DEFAULT_DOCUMENTS: usize = 1000;
const MAX_DOCUMENTS: usize = 10_000;
/// Embedding takes a good part of a second for each document.
const MAX_EMBEDDED_DOCUMENTS: usize = 25;

/// The cleaning to try, and the corpus to sample.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"corpus": "web", "clean": {"preset": "web"}}))]
pub struct PreviewRequest {
    corpus: Name,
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
    body: Body,
) -> Result<Json<CleaningPreview>> {
    let request = extract::typed(extract::parse(&extract::read_text(body, MIB).await?)?)?;
    let PreviewRequest { corpus: name, mut clean, documents } = request;
    clean.resolve_for(&name)?;
    let mut wanted = documents.unwrap_or(DEFAULT_DOCUMENTS);
    check_within("documents", wanted, 1..=MAX_DOCUMENTS)?;
    if clean.steps().iter().any(|step| matches!(step, Step::Gibberish(step) if step.embed_all)) {
        wanted = wanted.min(MAX_EMBEDDED_DOCUMENTS);
    }
    let mut corpora = HashMap::from([(name.clone(), open(&app, &name, "/corpus").await?)]);
    for input in clean.named_corpora() {
        corpora.insert(input.name.clone(), open(&app, &input.name, &input.pointer).await?);
    }
    let environment = app.jobs.environment(clean.steps().iter().any(Step::embeds)).await?;
    let permit = app.capacity.previews.acquire().await;
    blocking(move || {
        let _permit = permit;
        let preview = clean.preview(&app.store, environment, &memory, &corpora, &name, wanted)?;
        Ok(Json(CleaningPreview { clean, preview }))
    })
    .await
}

/// Opens a corpus that the body names. It is an input, as in a job, so a missing one is a 422.
async fn open(app: &App, name: &Name, pointer: &str) -> Result<Corpus> {
    documents::open(app, name).await.map_err(|error| match error.code {
        Code::NotFound => Code::UnknownInput.error(error).at(pointer),
        _ => error,
    })
}
