//! Uploads, lists and deletes the files of a corpus.

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::detach::detached;
use crate::api::http::download::Binary;
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::api::http::paging::{Page, Paging};
use crate::api::http::stream;
use crate::api::{App, resources};
use crate::catalog::{Added, Upload};
use crate::corpus::Totals;
use crate::corpus::read::{FileReport, Format, ReadOptions, Skipped};
use crate::db::corpus_files::FileRow;
use crate::db::{self, Timestamp};
use crate::error::{Code, Error, Result};
use crate::name::{FileName, Kind, Name};

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
pub struct FilePath {
    #[param(value_type = String)]
    corpus: Name,
    /// A corpus's files are read in order of name.
    #[param(value_type = String)]
    file: FileName,
}

/// A file of an uploaded corpus, and what was read from it.
#[derive(Serialize, ToSchema)]
pub struct CorpusFile {
    name: String,
    /// The SHA-256 of the bytes as they were sent.
    sha256: String,
    bytes: u64,
    /// The format that it was read as.
    format: Format,
    documents: u64,
    text_bytes: u64,
    skipped: Skipped,
    warnings: Vec<String>,
    options: ReadOptions,
    created_at: Timestamp,
}

impl From<FileRow> for CorpusFile {
    fn from(FileRow { file, created_at }: FileRow) -> Self {
        let FileReport { sha256, bytes, format, options, skipped, warnings } = file.report;
        let Totals { documents, text_bytes, .. } = file.totals;
        Self {
            name: file.name,
            sha256,
            bytes,
            format,
            documents,
            text_bytes,
            skipped,
            warnings,
            options,
            created_at,
        }
    }
}

/// Upload a file.
///
/// The corpus is made on first use. The answer comes once the file is parsed and durable. A file
/// cannot be changed: other bytes or options under its name are a 409.
#[utoipa::path(
    put,
    path = "/v1/corpora/{corpus}/files/{file}",
    tag = "corpora",
    params(FilePath, ReadOptions),
    request_body(
        content = inline(Binary),
        content_type = "application/octet-stream",
        description = "The file, in any `Format`: plain, or gzip, zstd, bzip2 or xz."
    ),
    responses(
        (status = 201, description = "The file was added.", body = CorpusFile),
        (status = 200, description = "The corpus has this file already.", body = CorpusFile)
    )
)]
pub async fn upload_corpus_file(
    State(app): State<App>,
    Path(FilePath { corpus, file }): Path<FilePath>,
    Query(options): Query<ReadOptions>,
    Memory(memory): Memory,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<CorpusFile>)> {
    if headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        return Err(Code::MalformedRequest
            .error("Send the file itself as the body, not a form: `curl -T FILE`, not `-F`."));
    }
    options.check().map_err(|error| Error { pointer: None, ..error })?;
    app.jobs.config.file_limits.check_size(body.size_hint().lower())?;
    let slot = app.capacity.uploads.take()?;
    let existing = app.catalog.find_for_upload(&corpus, &file).await?;
    let upload = Upload { corpus, file, options, body: Box::new(stream::reader(body)), memory };
    if let Some(existing) = existing {
        upload.check_repeats(&existing).await?;
        return Ok((StatusCode::OK, Json(existing.into())));
    }
    let added = detached(async move {
        let _slot = slot;
        app.catalog.add_file(upload, app.threads).await
    });
    let Added { item, is_new } = added.await?;
    Ok((resources::added_status(is_new), Json(item.into())))
}

/// List a corpus's files, by name.
#[utoipa::path(
    get,
    path = "/v1/corpora/{corpus}/files",
    tag = "corpora",
    params(("corpus" = String, Path), Paging),
    responses((status = 200, description = "A page of files.", body = Page<CorpusFile>))
)]
pub async fn list_corpus_files(
    State(app): State<App>,
    Path(corpus): Path<Name>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<CorpusFile>>> {
    let limit = paging.limit()?;
    let after = paging.after::<String>()?.unwrap_or_default();
    let mut conn = app.db.connection().await?;
    db::resources::get(&mut conn, Kind::Corpus, &corpus).await?;
    let found = db::corpus_files::list(&mut conn, &corpus, &after, limit + 1).await?;
    Page::of(found, limit, |row| row.file.name.clone()).json(|file| Ok(file.into()))
}

/// Describe a file, as its upload did.
#[utoipa::path(
    get,
    path = "/v1/corpora/{corpus}/files/{file}",
    tag = "corpora",
    params(FilePath),
    responses((status = 200, description = "The file.", body = CorpusFile))
)]
pub async fn get_corpus_file(
    State(app): State<App>,
    Path(path): Path<FilePath>,
) -> Result<Json<CorpusFile>> {
    Ok(Json(app.catalog.get_file(&path.corpus, &path.file).await?.into()))
}

/// Take a file's documents out of a corpus.
///
/// It is a 409 while an unfinished job needs the corpus.
#[utoipa::path(
    delete,
    path = "/v1/corpora/{corpus}/files/{file}",
    tag = "corpora",
    params(FilePath),
    responses((status = 204, description = "It is gone, and its disk is free."))
)]
pub async fn delete_corpus_file(
    State(app): State<App>,
    Path(path): Path<FilePath>,
) -> Result<StatusCode> {
    detached(async move { app.catalog.delete_file(&path.corpus, &path.file).await }).await?;
    Ok(StatusCode::NO_CONTENT)
}
