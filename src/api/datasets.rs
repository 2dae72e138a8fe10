//! Describing, downloading and looking into datasets.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::download::{self, Binary};
use super::extract::{Path, Query};
use super::page::{PAGE_BYTES, Page, Paging};
use super::{App, resources};
use crate::db::Timestamp;
use crate::db::resources::Resource;
use crate::error::{Code, Result};
use crate::jobs::blocking;
use crate::name::{Kind, Name};
use crate::pack::{
    DatasetFormat, MANIFEST_FILE, Manifest, PackStats, Row, Split, StoredType, Strategy,
    TOKENIZER_FOLDER,
};
use crate::resource::{DatasetContents, Lineage};
use crate::store::FileEntry;
use crate::tokenizer::{TOKENIZER_FILE, Tokenizer};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_datasets))
        .routes(routes!(get_dataset, delete_dataset))
        .routes(routes!(download_dataset_file))
        .routes(routes!(download_dataset_archive))
        .routes(routes!(list_sequences))
}

/// Packed token sequences, and the files that hold them.
#[derive(Serialize, ToSchema)]
pub(super) struct Dataset {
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
    pub files: Vec<FileEntry>,
    pub lineage: Lineage,
    pub created_at: Timestamp,
}

impl Dataset {
    fn new(resource: Resource) -> Result<Self> {
        let (
            _,
            DatasetContents {
                fingerprint,
                sequence_length,
                strategy,
                format,
                id_type,
                splits,
                files,
            },
        ) = resource.contents()?;
        let (Resource { name, lineage, created_at, .. }, total) =
            (resource, splits.values().copied().sum());
        Ok(Self {
            name,
            fingerprint,
            sequence_length,
            strategy,
            format,
            id_type,
            total,
            splits,
            files,
            lineage,
            created_at,
        })
    }
}

/// List datasets, by name.
#[utoipa::path(get, path = "/v1/datasets", tag = "datasets", params(Paging),
    responses((status = 200, description = "A page of datasets.", body = Page<Dataset>)))]
pub(super) async fn list_datasets(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Dataset>>> {
    resources::list(&app, Kind::Dataset, paging).await?.json(Dataset::new)
}

/// Describe a dataset.
#[utoipa::path(get, path = "/v1/datasets/{name}", tag = "datasets", params(("name" = String, Path)),
    responses((status = 200, description = "The dataset.", body = Dataset)))]
pub(super) async fn get_dataset(
    State(app): State<App>,
    Path(name): Path<Name>,
) -> Result<Json<Dataset>> {
    Dataset::new(resources::get(&app, Kind::Dataset, &name).await?).map(Json)
}

/// Delete a dataset.
#[utoipa::path(delete, path = "/v1/datasets/{name}", tag = "datasets", params(("name" = String, Path)),
    responses((status = 204, description = "It is gone, and its disk is free.")))]
async fn delete_dataset(State(app): State<App>, Path(name): Path<Name>) -> Result<StatusCode> {
    resources::delete(app, Kind::Dataset, name).await
}

/// Download one file of a dataset.
///
/// It honours `Range`, `If-Range` and `If-None-Match`. Its `ETag` is its SHA-256.
#[utoipa::path(get, path = "/v1/datasets/{name}/files/{*path}", tag = "datasets",
    params(
        ("name" = String, Path),
        ("path" = String, Path, description = "A path from the dataset's `files`. Its slashes may be `%2F`."),
        ("Range" = Option<String>, Header, nullable = false, description = "One range, such as `bytes=0-1023`.")),
    responses(
        (status = 200, description = "The file.", body = inline(Binary), content_type = "application/octet-stream"),
        (status = 206, description = "The range.", body = inline(Binary), content_type = "application/octet-stream"),
        (status = 304, description = "It has the `ETag` in `If-None-Match`.")))]
async fn download_dataset_file(
    State(app): State<App>,
    Path((name, path)): Path<(Name, String)>,
    request: Parts,
) -> Result<Response> {
    let (object, contents) = resources::contents::<DatasetContents>(&app, &name).await?;
    download::file(&app.store, &object, &contents.files, &path, request).await
}

/// Download a dataset as a tar, whose README has the line that loads it.
#[utoipa::path(get, path = "/v1/datasets/{name}/archive", tag = "datasets", params(("name" = String, Path)),
    responses((status = 200, description = "Its files, with no enclosing folder.", body = inline(Binary), content_type = "application/x-tar")))]
async fn download_dataset_archive(
    State(app): State<App>,
    Path(name): Path<Name>,
) -> Result<Response> {
    let resource = resources::get(&app, Kind::Dataset, &name).await?;
    let (object, contents) = resource.contents::<DatasetContents>()?;
    download::archive(app, &resource, object, contents.files)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct SequencesQuery {
    /// By default `train`.
    pub split: Option<Split>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// A row of a dataset.
#[derive(Serialize, ToSchema)]
pub(super) struct Sequence {
    /// Its index in its split, from 0.
    pub position: u64,
    /// Padding included.
    pub input_ids: Vec<u32>,
    /// The length of each piece of a document in it.
    pub seq_lengths: Vec<u32>,
    /// Each piece, decoded. One that was cut inside a character has U+FFFD there.
    pub texts: Vec<String>,
}

impl Sequence {
    fn new(
        position: u64,
        Row { input_ids, seq_lengths }: Row,
        tokenizer: &Tokenizer,
    ) -> Result<Self> {
        let mut rest = &input_ids[..];
        let decode =
            |length: &u32| tokenizer.decode(rest.split_off(..*length as usize).unwrap_or_default());
        let texts = seq_lengths.iter().map(decode).collect::<Result<_>>()?;
        Ok(Self { position, input_ids, seq_lengths, texts })
    }
}

/// List a split's rows, decoded, for a look.
///
/// A page of long rows may be shorter than `limit`.
#[utoipa::path(get, path = "/v1/datasets/{name}/sequences", tag = "datasets", params(("name" = String, Path), SequencesQuery),
    responses((status = 200, description = "A page of rows.", body = Page<Sequence>)))]
pub(super) async fn list_sequences(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<SequencesQuery>,
) -> Result<Json<Page<Sequence>>> {
    let (split, paging) =
        (query.split.unwrap_or_default(), Paging { limit: query.limit, cursor: query.cursor });
    let (object, contents) = resources::contents::<DatasetContents>(&app, &name).await?;
    let most_rows = (PAGE_BYTES / 8 / contents.sequence_length as usize).max(1);
    let (limit, first) = (paging.limit()?.min(most_rows), paging.next_position()?);
    blocking(move || {
        let manifest: Manifest = app.store.read_json(&object.path(MANIFEST_FILE))?;
        let missing = || {
            Code::NotFound.error(format!("The dataset `{name}` has no {} split.", split.as_str()))
        };
        let files = manifest.splits.get(&split).ok_or_else(missing)?;
        let rows = manifest.read_rows(&app.store, &object, files, first, limit)?;
        let more = first + (rows.len() as u64) < files.stats.sequences;
        let tokenizer = app
            .jobs
            .tokenizers
            .get(&app.store, &object.path(&format!("{TOKENIZER_FOLDER}{TOKENIZER_FILE}")))?;
        let rows = rows.into_iter().zip(first..).collect();
        Page::new(rows, more, |(_, position)| *position)
            .json(|(row, position)| Sequence::new(position, row, &tokenizer))
    })
    .await
}
