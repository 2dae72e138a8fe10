//! The files of an uploaded corpus.

use std::io::Read;

use axum::Json;
use axum::body::{Body, HttpBody};
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::download::Binary;
use super::extract::{Path, Query};
use super::page::{Page, Paging};
use super::{App, detached, stream};
use crate::commit_point::CommitPoint;
use crate::corpus::read::{Destination, FileReport, Format, ReadOptions, Skipped, ingest};
use crate::corpus::{Corpus, Shard, ShardBuilder, Totals};
use crate::db::corpus_files::FileRow;
use crate::db::{self, Conn, Timestamp};
use crate::error::{Code, Error, Result};
use crate::jobs::blocking;
use crate::jobs::files::{check_same_file, check_takes_files};
use crate::name::{FileName, Kind, Name};
use crate::resource;
use crate::store::{Digesting, NewObject};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(list_corpus_files)).routes(routes!(
        upload_corpus_file,
        get_corpus_file,
        delete_corpus_file
    ))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct FilePath {
    #[param(value_type = String)]
    corpus: Name,
    /// A corpus's files are read in order of name.
    #[param(value_type = String)]
    file: FileName,
}

/// A file of an uploaded corpus, and what was read from it.
#[derive(Serialize, ToSchema)]
struct CorpusFile {
    name: String,
    /// Of the bytes as they were sent.
    sha256: String,
    bytes: u64,
    /// What it was read as.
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

type Uploaded = (StatusCode, Json<CorpusFile>);

/// Upload a file.
///
/// The corpus is made on first use. The answer comes once the file is parsed and durable. A file
/// cannot be changed: other bytes or options under its name are a 409.
#[utoipa::path(put, path = "/v1/corpora/{corpus}/files/{file}", tag = "corpora", params(FilePath, ReadOptions),
    request_body(content = inline(Binary), content_type = "application/octet-stream", description = "The file, in any `Format`: plain, or gzip, zstd, bzip2 or xz."),
    responses(
        (status = 201, description = "The file was added.", body = CorpusFile),
        (status = 200, description = "The corpus has this file already.", body = CorpusFile)))]
async fn upload_corpus_file(
    State(app): State<App>,
    Path(path): Path<FilePath>,
    Query(options): Query<ReadOptions>,
    headers: HeaderMap,
    body: Body,
) -> Result<Uploaded> {
    if headers.get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/")) {
        return Err(Code::MalformedRequest
            .error("Send the file itself as the body, not a form: `curl -T FILE`, not `-F`."));
    }
    options.check().map_err(|error| Error { pointer: None, ..error })?;
    let limits = app.jobs.config.file_limits;
    limits.check_size(body.size_hint().lower())?;
    let slot = app.capacity.uploads.take()?;
    let existing = find_for_upload(&mut *app.db.connection().await?, &path).await?;
    let body = stream::reader(body);
    if let Some(existing) = existing {
        // One byte more is enough to tell another file.
        let most = existing.file.report.bytes + 1;
        let sha256 = blocking(move || {
            let mut body = Digesting::new(body.take(most));
            std::io::copy(&mut body, &mut std::io::sink())?;
            Ok(body.finish("").1.sha256)
        });
        return repeated(existing, &sha256.await?, &options);
    }
    detached(async move {
        let (store, name, threads) = (app.store.clone(), path.file.to_string(), app.threads);
        let file = blocking(move || {
            let mut object = NewObject::create(&store)?;
            let write = |index, shard: &ShardBuilder| {
                object.write_blob(&Shard::file_name(index), |out| shard.write(out))
            };
            let (shards, report) = ingest(
                &name,
                body,
                &options,
                &Destination { write: &write, scratch: store.root(), threads, limits },
            )?;
            let totals = Corpus::write_index(&mut object, &shards)?;
            Ok(resource::CorpusFile { name, object: object.finish()?, totals, report })
        });
        let file = file.await?;
        let object = file.object.clone();
        let recorded = record(&app, &path, file).await;
        app.jobs.discard(&object).await;
        drop(slot);
        recorded
    })
    .await
}

/// Adds `file` to its corpus, unless something took its place while it was being read.
async fn record(app: &App, path: &FilePath, file: resource::CorpusFile) -> Result<Uploaded> {
    let mut transaction = app.db.write().await?;
    if let Some(found) = find_for_upload(&mut transaction, path).await? {
        return repeated(found, &file.report.sha256, &file.report.options);
    }
    app.jobs.admit(&mut transaction, std::slice::from_ref(&file.object)).await?;
    let row = db::corpus_files::insert(&mut transaction, &path.corpus, file).await?;
    transaction.commit().await?;
    CommitPoint::UploadRecorded.reach();
    metrics::counter!("corpusmill_uploaded_bytes_total").increment(row.file.report.bytes);
    Ok((StatusCode::CREATED, Json(row.into())))
}

/// The file that has this name already. Fails if the corpus takes no uploads.
async fn find_for_upload(
    conn: &mut Conn,
    FilePath { corpus, file }: &FilePath,
) -> Result<Option<FileRow>> {
    check_takes_files(conn, corpus).await?;
    db::corpus_files::find(conn, corpus, file.as_str()).await
}

fn repeated(existing: FileRow, sha256: &str, options: &ReadOptions) -> Result<Uploaded> {
    check_same_file(&existing, sha256, options)?;
    Ok((StatusCode::OK, Json(existing.into())))
}

/// List a corpus's files, by name.
#[utoipa::path(get, path = "/v1/corpora/{corpus}/files", tag = "corpora", params(("corpus" = String, Path), Paging),
    responses((status = 200, description = "A page of files.", body = Page<CorpusFile>)))]
async fn list_corpus_files(
    State(app): State<App>,
    Path(corpus): Path<Name>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<CorpusFile>>> {
    let (limit, after) = (paging.limit()?, paging.after::<String>()?.unwrap_or_default());
    let mut conn = app.db.connection().await?;
    db::resources::get(&mut conn, Kind::Corpus, &corpus).await?;
    let found = db::corpus_files::list(&mut conn, &corpus, &after, limit + 1).await?;
    Page::of(found, limit, |row| row.file.name.clone()).json(|file| Ok(file.into()))
}

/// Describe a file, as its upload did.
#[utoipa::path(get, path = "/v1/corpora/{corpus}/files/{file}", tag = "corpora", params(FilePath),
    responses((status = 200, description = "The file.", body = CorpusFile)))]
async fn get_corpus_file(
    State(app): State<App>,
    Path(path): Path<FilePath>,
) -> Result<Json<CorpusFile>> {
    Ok(Json(get(&mut *app.db.connection().await?, &path).await?.into()))
}

/// Take a file's documents out of a corpus.
///
/// It is a 409 while an unfinished job needs the corpus.
#[utoipa::path(delete, path = "/v1/corpora/{corpus}/files/{file}", tag = "corpora", params(FilePath),
    responses((status = 204, description = "It is gone, and its disk is free.")))]
async fn delete_corpus_file(
    State(app): State<App>,
    Path(path): Path<FilePath>,
) -> Result<StatusCode> {
    detached(async move {
        let mut transaction = app.db.write().await?;
        let file = get(&mut transaction, &path).await?.file;
        db::inputs::check_unused(&mut transaction, Kind::Corpus, &path.corpus).await?;
        db::corpus_files::delete(&mut transaction, &path.corpus, &file.name).await?;
        transaction.commit().await?;
        app.jobs.remove_folder(file.object.folder()).await;
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}

async fn get(conn: &mut Conn, FilePath { corpus, file }: &FilePath) -> Result<FileRow> {
    db::resources::get(conn, Kind::Corpus, corpus).await?;
    let missing = || -> Error {
        Code::NotFound.error(format!("The corpus `{corpus}` has no file `{file}`."))
    };
    db::corpus_files::find(conn, corpus, file.as_str()).await?.ok_or_else(missing)
}
