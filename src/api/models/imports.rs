//! Imports a model from a file, or from the Hub.

use std::path::PathBuf;

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::ToSchema;

use super::model::Model;
use crate::api::detach::detached;
use crate::api::http::download::Binary;
use crate::api::http::extract::{JsonBody, Path};
use crate::api::http::memory::Memory;
use crate::api::http::stream;
use crate::api::{App, resources};
use crate::catalog::{Added, StagedModel};
use crate::error::Result;
use crate::jobs::blocking;
use crate::models::{self, MAX_MODEL_BYTES, model_too_large, unpack};
use crate::name::Name;
use crate::resource::Lineage;
use crate::store::Scratch;

type Imported = (StatusCode, Json<Model>);

/// Import a fastText `.bin` or `.ftz`, or a tar of a Hugging Face model's folder.
#[utoipa::path(
    put,
    path = "/v1/models/{name}",
    tag = "models",
    params(("name" = String, Path)),
    request_body(
        content = inline(Binary),
        content_type = "application/octet-stream",
        description = "The file, of at most 32 GiB. It may be gzipped."
    ),
    responses(
        (status = 201, description = "It was imported.", body = Model),
        (status = 200, description = "The name has this model already.", body = Model)
    )
)]
pub async fn upload_model(
    State(app): State<App>,
    Path(name): Path<Name>,
    memory: Memory,
    body: Body,
) -> Result<Imported> {
    if body.size_hint().lower() > MAX_MODEL_BYTES {
        return Err(model_too_large());
    }
    let slot = app.capacity.uploads.take()?;
    let mut body = stream::reader(body);
    let store = app.store.clone();
    let (scratch, folder) = blocking(move || {
        let _slot = slot;
        let scratch = store.scratch()?;
        let folder = unpack(&mut body, &store.path(&scratch.path))?;
        Ok((scratch, folder))
    })
    .await?;
    import(app, name, memory, scratch, folder, Lineage::external(None)).await
}

/// A model on the Hugging Face Hub, and its name here.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "minilm", "hub": "sentence-transformers/all-MiniLM-L6-v2"}))]
pub struct HubModelImport {
    name: Name,
    /// The repository.
    hub: String,
    /// The path of a fastText model. By default the repository's `model.safetensors` is taken with
    /// its other files, or else its `model.bin` or `model.ftz`.
    file: Option<String>,
    /// A branch, tag or commit. By default `main`.
    revision: Option<String>,
}

/// Import a model from the Hugging Face Hub.
#[utoipa::path(
    post,
    path = "/v1/models",
    tag = "models",
    request_body = HubModelImport,
    responses(
        (status = 201, description = "It was imported.", body = Model),
        (status = 200, description = "The name has this model already.", body = Model)
    )
)]
pub async fn import_hub_model(
    State(app): State<App>,
    memory: Memory,
    JsonBody(HubModelImport { name, hub, file, revision }): JsonBody<HubModelImport>,
) -> Result<Imported> {
    let revision = revision.unwrap_or_else(|| "main".into());
    let _permit = app.capacity.hub_fetches.acquire().await;
    let store = app.store.clone();
    let scratch = blocking(move || store.scratch()).await?;
    let folder = app.store.path(&scratch.path);
    let commit = app.jobs.config.hub.model(&hub, &revision, file.as_deref(), &folder).await?;
    let lineage = Lineage::external(Some(format!("{hub}@{}", commit.unwrap_or(revision))));
    import(app.clone(), name, memory, scratch, folder, lineage).await
}

/// Checks and stores the model in `folder`, which lies in `scratch`.
async fn import(
    app: App,
    name: Name,
    memory: Memory,
    scratch: Scratch,
    folder: PathBuf,
    lineage: Lineage,
) -> Result<Imported> {
    let bytes = models::Model::memory_bytes(&folder);
    let reservation = memory.reserve_briefly(bytes, "Loading the model").await?;
    let permit = app.capacity.cores_for_large_work.acquire().await;
    let store = app.store.clone();
    let added = detached(async move {
        let staged = blocking(move || {
            let _held = (permit, reservation, scratch);
            StagedModel::new(&store, name, &folder, lineage)
        });
        app.catalog.add_model(staged.await?).await
    });
    let Added { item, is_new } = added.await?;
    Ok((resources::added_status(is_new), Json(Model::new(item)?)))
}
