//! Lists, describes, downloads and deletes datasets.

use std::collections::BTreeMap;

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
use crate::name::{Kind, Name};
use crate::pack::blend::SourceStats;
use crate::pack::{DatasetFormat, PackStats, Split, StoredType, Strategy};
use crate::resource::{DatasetContents, Lineage};
use crate::store::FileEntry;

/// Packed token sequences, and the files that hold them.
#[derive(Serialize, ToSchema)]
pub struct Dataset {
    pub name: Name,
    /// The SHA-256 of `manifest.json`, which lists that of every data file.
    pub fingerprint: String,
    pub sequence_length: u32,
    pub strategy: Strategy,
    pub format: DatasetFormat,
    pub id_type: StoredType,
    /// All splits together.
    #[serde(flatten)]
    pub total: PackStats,
    pub splits: BTreeMap<Split, PackStats>,
    /// For a blend, what each source gave.
    pub sources: Vec<SourceStats>,
    pub files: Vec<FileEntry>,
    pub lineage: Lineage,
    pub created_at: Timestamp,
}

impl Dataset {
    fn new(resource: Resource) -> Result<Self> {
        let (_, contents) = resource.contents()?;
        let DatasetContents {
            fingerprint,
            sequence_length,
            strategy,
            format,
            id_type,
            splits,
            sources,
            files,
        } = contents;
        let Resource { name, lineage, created_at, .. } = resource;
        let total = splits.values().copied().sum();
        Ok(Self {
            name,
            fingerprint,
            sequence_length,
            strategy,
            format,
            id_type,
            total,
            splits,
            sources,
            files,
            lineage,
            created_at,
        })
    }
}

/// List datasets, by name.
#[utoipa::path(
    get,
    path = "/v1/datasets",
    tag = "datasets",
    params(Paging),
    responses((status = 200, description = "A page of datasets.", body = Page<Dataset>))
)]
pub async fn list_datasets(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Dataset>>> {
    resources::list(&app, Kind::Dataset, paging).await?.json(Dataset::new)
}

/// Describe a dataset.
#[utoipa::path(
    get,
    path = "/v1/datasets/{name}",
    tag = "datasets",
    params(("name" = String, Path)),
    responses((status = 200, description = "The dataset.", body = Dataset))
)]
pub async fn get_dataset(State(app): State<App>, Path(name): Path<Name>) -> Result<Json<Dataset>> {
    Dataset::new(app.catalog.get(Kind::Dataset, &name).await?).map(Json)
}

/// Delete a dataset.
#[utoipa::path(
    delete,
    path = "/v1/datasets/{name}",
    tag = "datasets",
    params(("name" = String, Path)),
    responses((status = 204, description = "It is gone, and its disk is free."))
)]
pub async fn delete_dataset(State(app): State<App>, Path(name): Path<Name>) -> Result<StatusCode> {
    resources::delete(app, Kind::Dataset, name).await
}

/// Download one file of a dataset.
///
/// It honours `Range`, `If-Range` and `If-None-Match`. Its `ETag` is its SHA-256.
#[utoipa::path(
    get,
    path = "/v1/datasets/{name}/files/{*path}",
    tag = "datasets",
    params(
        ("name" = String, Path),
        (
            "path" = String,
            Path,
            description = "A path from the dataset's `files`. Its slashes may be `%2F`."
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
pub async fn download_dataset_file(
    State(app): State<App>,
    Path((name, path)): Path<(Name, String)>,
    request: Parts,
) -> Result<Response> {
    let (object, contents) = app.catalog.contents::<DatasetContents>(&name).await?;
    download::file(&app.store, &object, &contents.files, &path, request).await
}

/// Download a dataset as a tar, whose README has the line that loads it.
#[utoipa::path(
    get,
    path = "/v1/datasets/{name}/archive",
    tag = "datasets",
    params(("name" = String, Path)),
    responses((
        status = 200,
        description = "Its files, with no enclosing folder.",
        body = inline(Binary),
        content_type = "application/x-tar"
    ))
)]
pub async fn download_dataset_archive(
    State(app): State<App>,
    Path(name): Path<Name>,
    memory: Memory,
) -> Result<Response> {
    let resource = app.catalog.get(Kind::Dataset, &name).await?;
    let (object, contents) = resource.contents::<DatasetContents>()?;
    download::archive(app, &memory, &resource, object, contents.files).await
}
