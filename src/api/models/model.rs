//! Lists, describes, downloads and deletes models.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::http::download::{self, Binary};
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::api::http::paging::{Page, Paging};
use crate::api::{App, resources};
use crate::db::Timestamp;
use crate::db::resources::Resource;
use crate::error::Result;
use crate::models::ModelInfo;
use crate::name::{Kind, Name};
use crate::resource::{Lineage, ModelContents};
use crate::store::FileEntry;

/// A model with which steps judge documents.
#[derive(Serialize, ToSchema)]
pub struct Model {
    pub name: Name,
    /// The SHA-256 of what `sha256sum` prints for its files.
    pub fingerprint: String,
    #[serde(flatten)]
    pub info: ModelInfo,
    pub files: Vec<FileEntry>,
    pub lineage: Lineage,
    pub created_at: Timestamp,
}

impl Model {
    pub fn new(resource: Resource) -> Result<Self> {
        let (_, contents) = resource.contents::<ModelContents>()?;
        let Resource { name, lineage, created_at, .. } = resource;
        let fingerprint = contents.fingerprint();
        Ok(Self {
            name,
            fingerprint,
            info: contents.info,
            files: contents.files,
            lineage,
            created_at,
        })
    }
}

/// List models, by name.
#[utoipa::path(
    get,
    path = "/v1/models",
    tag = "models",
    params(Paging),
    responses((status = 200, description = "A page of models.", body = Page<Model>))
)]
pub async fn list_models(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Model>>> {
    resources::list(&app, Kind::Model, paging).await?.json(Model::new)
}

/// Describe a model.
#[utoipa::path(
    get,
    path = "/v1/models/{name}",
    tag = "models",
    params(("name" = String, Path)),
    responses((status = 200, description = "The model.", body = Model))
)]
pub async fn get_model(State(app): State<App>, Path(name): Path<Name>) -> Result<Json<Model>> {
    Model::new(app.catalog.get(Kind::Model, &name).await?).map(Json)
}

/// Delete a model.
#[utoipa::path(
    delete,
    path = "/v1/models/{name}",
    tag = "models",
    params(("name" = String, Path)),
    responses((status = 204, description = "It is gone, and its disk is free."))
)]
pub async fn delete_model(State(app): State<App>, Path(name): Path<Name>) -> Result<StatusCode> {
    resources::delete(app, Kind::Model, name).await
}

/// Download one file of a model.
///
/// It honours `Range`, `If-Range` and `If-None-Match`. Its `ETag` is its SHA-256.
#[utoipa::path(
    get,
    path = "/v1/models/{name}/files/{*path}",
    tag = "models",
    params(
        ("name" = String, Path),
        (
            "path" = String,
            Path,
            description = "A path from the model's `files`."
        ),
        (
            "Range" = Option<String>,
            Header,
            nullable = false,
            description = "One range, such as `bytes=0-1023`."
        )
    ),
    responses(
        (
            status = 200,
            description = "The file.",
            body = inline(Binary),
            content_type = "application/octet-stream"
        ),
        (
            status = 206,
            description = "The range.",
            body = inline(Binary),
            content_type = "application/octet-stream"
        ),
        (status = 304, description = "It has the `ETag` in `If-None-Match`.")
    )
)]
pub async fn download_model_file(
    State(app): State<App>,
    Path((name, path)): Path<(Name, String)>,
    request: Parts,
) -> Result<Response> {
    let (object, contents) = app.catalog.contents::<ModelContents>(&name).await?;
    download::file(&app.store, &object, &contents.files, &path, request).await
}

/// Download a model as a tar.
#[utoipa::path(
    get,
    path = "/v1/models/{name}/archive",
    tag = "models",
    params(("name" = String, Path)),
    responses((
        status = 200,
        description = "Its files, with no enclosing folder.",
        body = inline(Binary),
        content_type = "application/x-tar"
    ))
)]
pub async fn download_model_archive(
    State(app): State<App>,
    Path(name): Path<Name>,
    memory: Memory,
) -> Result<Response> {
    let resource = app.catalog.get(Kind::Model, &name).await?;
    let (object, contents) = resource.contents::<ModelContents>()?;
    download::archive(app, &memory, &resource, object, contents.files).await
}
