//! Lists, describes, downloads and deletes tokenizers.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::http::download::{self, Binary};
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::api::http::paging::{Page, Paging};
use crate::api::{App, resources};
use crate::db::resources::Resource;
use crate::db::{self, Timestamp};
use crate::error::Result;
use crate::measure::Metrics;
use crate::name::{Kind, Name};
use crate::resource::{Lineage, TokenizerContents};
use crate::store::FileEntry;
use crate::tokenizer::{EXPORTS, TokenizerInfo};

/// A tokenizer, trained or imported.
#[derive(Serialize, ToSchema)]
pub struct Tokenizer {
    name: Name,
    #[serde(flatten)]
    info: TokenizerInfo,
    /// A digest of its files.
    fingerprint: String,
    files: Vec<FileEntry>,
    /// The warnings from its training or import.
    warnings: Vec<String>,
    lineage: Lineage,
    created_at: Timestamp,
}

impl Tokenizer {
    pub fn new(resource: Resource) -> Result<Self> {
        let (_, TokenizerContents { info, files, warnings }) = resource.contents()?;
        let Resource { name, lineage, created_at, .. } = resource;
        Ok(Self {
            name,
            info,
            fingerprint: FileEntry::fingerprint(&files),
            files,
            warnings,
            lineage,
            created_at,
        })
    }
}

/// List tokenizers, by name.
#[utoipa::path(
    get,
    path = "/v1/tokenizers",
    tag = "tokenizers",
    params(Paging),
    responses((status = 200, description = "A page of tokenizers.", body = Page<Tokenizer>))
)]
pub async fn list_tokenizers(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Tokenizer>>> {
    resources::list(&app, Kind::Tokenizer, paging).await?.json(Tokenizer::new)
}

/// Describe a tokenizer.
#[utoipa::path(
    get,
    path = "/v1/tokenizers/{name}",
    tag = "tokenizers",
    params(("name" = String, Path)),
    responses((status = 200, description = "The tokenizer.", body = Tokenizer))
)]
pub async fn get_tokenizer(
    State(app): State<App>,
    Path(name): Path<Name>,
) -> Result<Json<Tokenizer>> {
    let mut tokenizer = Tokenizer::new(app.catalog.get(Kind::Tokenizer, &name).await?)?;
    if tokenizer.info.encoder.is_none() {
        let mut info = tokenizer.info;
        let complete = move |loaded: &crate::tokenizer::Tokenizer| {
            info.set_encoder(loaded);
            Ok(info)
        };
        tokenizer.info = app.with_tokenizer(&name, complete).await?;
    }
    Ok(Json(tokenizer))
}

/// Delete a tokenizer and its metrics.
///
/// Datasets keep their own copy. It is a 409 while an unfinished job needs it.
#[utoipa::path(
    delete,
    path = "/v1/tokenizers/{name}",
    tag = "tokenizers",
    params(("name" = String, Path)),
    responses((status = 204, description = "It is gone, and its disk is free."))
)]
pub async fn delete_tokenizer(
    State(app): State<App>,
    Path(name): Path<Name>,
) -> Result<StatusCode> {
    let deleted = resources::delete(app.clone(), Kind::Tokenizer, name.clone()).await;
    app.tokenizer_paths.forget(&name);
    deleted
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    /// Give `vocab.json` and `merges.txt` even if the tokenizer does not cut text as GPT-2 does.
    model_only: Option<bool>,
}

/// Download `tokenizer.json`, `tokenizer_config.json` or an export.
///
/// The exports are `tokenizer.tiktoken` with `tiktoken.json`, `vocab.json` with `merges.txt`, and
/// `vocab.txt`. One that could not give the same ids is a 422.
#[utoipa::path(
    get,
    path = "/v1/tokenizers/{name}/files/{file}",
    tag = "tokenizers",
    params(("name" = String, Path), ("file" = String, Path), ExportQuery),
    responses((
        status = 200,
        description = "The file.",
        body = inline(Binary),
        content_type = "application/octet-stream"
    ))
)]
pub async fn download_tokenizer_file(
    State(app): State<App>,
    Path((name, file)): Path<(Name, String)>,
    Query(query): Query<ExportQuery>,
    request: Parts,
) -> Result<Response> {
    if EXPORTS.contains(&&*file) {
        let export = move |tokenizer: &crate::tokenizer::Tokenizer| {
            tokenizer.export(&file, query.model_only == Some(true))
        };
        return Ok(app.with_tokenizer(&name, export).await?.into_response());
    }
    let (object, contents) = app.catalog.contents::<TokenizerContents>(&name).await?;
    download::file(&app.store, &object, &contents.files, &file, request).await
}

/// Download a tokenizer as a tar, which unpacks to a folder that `AutoTokenizer` opens.
#[utoipa::path(
    get,
    path = "/v1/tokenizers/{name}/archive",
    tag = "tokenizers",
    params(("name" = String, Path)),
    responses((
        status = 200,
        description = "Its files, with no enclosing folder.",
        body = inline(Binary),
        content_type = "application/x-tar"
    ))
)]
pub async fn download_tokenizer_archive(
    State(app): State<App>,
    Path(name): Path<Name>,
    memory: Memory,
) -> Result<Response> {
    let resource = app.catalog.get(Kind::Tokenizer, &name).await?;
    let (object, contents) = resource.contents::<TokenizerContents>()?;
    download::archive(app, &memory, &resource, object, contents.files).await
}

/// List every metrics row that was measured for a tokenizer, oldest first.
#[utoipa::path(
    get,
    path = "/v1/tokenizers/{name}/metrics",
    tag = "tokenizers",
    params(("name" = String, Path), Paging),
    responses((status = 200, description = "A page of rows.", body = Page<Metrics>))
)]
pub async fn list_tokenizer_metrics(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Metrics>>> {
    let limit = paging.limit()?;
    let after = paging.after()?.unwrap_or(0);
    let mut conn = app.db.connection().await?;
    db::resources::get(&mut conn, Kind::Tokenizer, &name).await?;
    let found = db::metrics::list(&mut conn, &name, after, limit + 1).await?;
    Page::of(found, limit, |(number, _)| *number).json(|(_, metrics)| Ok(metrics))
}
