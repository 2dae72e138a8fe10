//! Importing, describing and downloading tokenizers.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::download::{self, Binary};
use super::extract::{JsonBody, Path, Query, read_text};
use super::page::{Page, Paging};
use super::{App, detached, resources};
use crate::db::resources::{Holder, Resource};
use crate::db::{self, Timestamp};
use crate::error::{Code, Error, Result};
use crate::jobs::blocking;
use crate::jobs::hub::LARGEST_FILE;
use crate::measure::Metrics;
use crate::name::{Kind, Name};
use crate::resource::{Lineage, NewResource, TokenizerContents};
use crate::store::{FileEntry, NewObject};
use crate::tokenizer::{EXPORTS, Roles, TokenizerFiles, TokenizerInfo};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_tokenizers, import_hub_tokenizer))
        .routes(routes!(get_tokenizer, upload_tokenizer, delete_tokenizer))
        .routes(routes!(keep_sweep_point))
        .routes(routes!(download_tokenizer_file))
        .routes(routes!(download_tokenizer_archive))
        .routes(routes!(list_tokenizer_metrics))
}

/// A tokenizer, trained or imported.
#[derive(Serialize, ToSchema)]
struct Tokenizer {
    name: Name,
    #[serde(flatten)]
    info: TokenizerInfo,
    /// A digest of its files.
    fingerprint: String,
    files: Vec<FileEntry>,
    /// What there was to say when it was trained or imported.
    warnings: Vec<String>,
    lineage: Lineage,
    created_at: Timestamp,
}

impl Tokenizer {
    fn new(resource: Resource) -> Result<Self> {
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

type Imported = (StatusCode, Json<Tokenizer>);

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RolesQuery {
    /// Ends each packed document. If the file has exactly one special token, that one by default.
    eos_token: Option<String>,
    /// By default EOS.
    pad_token: Option<String>,
    bos_token: Option<String>,
}

/// Import a `tokenizer.json`.
#[utoipa::path(put, path = "/v1/tokenizers/{name}", tag = "tokenizers", params(("name" = String, Path), RolesQuery),
    request_body(content = inline(Binary), content_type = "application/octet-stream", description = "The file, of at most 128 MiB."),
    responses(
        (status = 201, description = "It was imported.", body = Tokenizer),
        (status = 200, description = "The name has this tokenizer already.", body = Tokenizer)))]
async fn upload_tokenizer(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(roles): Query<RolesQuery>,
    body: Body,
) -> Result<Imported> {
    let RolesQuery { eos_token, pad_token, bos_token } = roles;
    let json = read_text(body, LARGEST_FILE).await?;
    let named = Roles { eos_token, pad_token, bos_token };
    import(app, name, move |warnings| {
        let (files, info) =
            TokenizerFiles::import(json.into(), named, |_| Roles::default(), warnings)?;
        Ok((files, info, Lineage::external(None)))
    })
    .await
}

/// A tokenizer on the Hugging Face Hub, and its name here.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "gpt2", "hub": "openai-community/gpt2"}))]
struct HubImport {
    name: Name,
    /// The repository.
    hub: String,
    /// A branch, tag or commit. By default `main`.
    revision: Option<String>,
    /// By default what the repository's configuration says. So too for the other two.
    eos_token: Option<String>,
    pad_token: Option<String>,
    bos_token: Option<String>,
}

/// Import a tokenizer from the Hugging Face Hub.
#[utoipa::path(post, path = "/v1/tokenizers", tag = "tokenizers", request_body = HubImport,
    responses(
        (status = 201, description = "It was imported.", body = Tokenizer),
        (status = 200, description = "The name has this tokenizer already.", body = Tokenizer)))]
async fn import_hub_tokenizer(
    State(app): State<App>,
    JsonBody(request): JsonBody<HubImport>,
) -> Result<Imported> {
    let HubImport { name, hub, revision, eos_token, pad_token, bos_token } = request;
    let revision = revision.unwrap_or_else(|| "main".into());
    let _fetching = app.capacity.hub_fetches.wait().await;
    let mut fetched = app.jobs.config.hub.tokenizer(&hub, &revision).await?;
    let (json, named) =
        (std::mem::take(&mut fetched.json), Roles { eos_token, pad_token, bos_token });
    import(app, name, move |warnings| {
        let (files, info) = TokenizerFiles::import(
            json,
            named,
            |loaded| Roles::suggested(&fetched.configs, loaded),
            warnings,
        )?;
        Ok((files, info, Lineage::external(Some(format!("{hub}@{revision}")))))
    })
    .await
}

/// A point of a sweep, and the name to give it.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
#[schema(example = json!({"name": "best", "point": 3}))]
struct KeepPoint {
    name: Name,
    /// The `point` of one of the sweep's `points`.
    point: usize,
}

/// Keep a point of a sweep as a tokenizer.
///
/// It is not trained again. A job holds its points until it is deleted.
#[utoipa::path(post, path = "/v1/jobs/{id}/keep", tag = "tokenizers", params(("id" = String, Path)), request_body = KeepPoint,
    responses(
        (status = 201, description = "It has its name.", body = Tokenizer),
        (status = 200, description = "The name has this tokenizer already.", body = Tokenizer)))]
async fn keep_sweep_point(
    State(app): State<App>,
    Path(id): Path<Name>,
    JsonBody(KeepPoint { name, point }): JsonBody<KeepPoint>,
) -> Result<Imported> {
    let (job, store) =
        (db::jobs::get(&mut *app.db.connection().await?, &id).await?, app.store.clone());
    let Some((spec, sweep)) = job.spec.sweep.zip(job.result.sweep) else {
        return Err(Code::WrongState
            .error(format!("Job {id} has not finished a `sweep`, so it has no points to keep.")));
    };
    let last = sweep.points.len() - 1;
    let point = sweep.points.into_iter().nth(point);
    let point = point.ok_or_else(|| {
        Error::invalid("/point", format!("The sweep's points run from 0 to {last}."))
    })?;
    import(app, name, move |warnings| {
        let (files, info, lineage) = point.tokenizer(&store, &id, &spec)?;
        if info.vocab_size < point.vocab_size {
            warnings.push(format!("The sample had only {} tokens to give.", info.vocab_size));
        }
        Ok((files, info, Lineage { sweep_point: Some(point.point), ..lineage }))
    })
    .await
}

/// Stores the files that `check` gives. Importing the same tokenizer again changes nothing.
async fn import(
    app: App,
    name: Name,
    check: impl FnOnce(&mut Vec<String>) -> Result<(TokenizerFiles, TokenizerInfo, Lineage)>
    + Send
    + 'static,
) -> Result<Imported> {
    // Before the work is detached, so that a caller who hangs up while waiting leaves nothing in memory.
    let (store, turn) = (app.store.clone(), app.cores.wait().await);
    detached(async move {
        let new = blocking(move || {
            let _turn = turn;
            let mut warnings = Vec::new();
            let (files, info, lineage) = check(&mut warnings)?;
            let mut object = NewObject::create(&store)?;
            let contents =
                TokenizerContents { info, files: files.write(&mut object, "")?, warnings };
            Ok(NewResource::new(name, object.finish()?, lineage, &contents))
        });
        let new = new.await?;
        let recorded = record(&app, &new).await;
        app.jobs.discard(&new.object).await;
        recorded
    })
    .await
}

async fn record(app: &App, new: &NewResource) -> Result<Imported> {
    let mut transaction = app.db.write().await?;
    if let Holder::Resource(existing) =
        db::resources::holder(&mut transaction, new.kind, &new.name).await?
        && let existing = Tokenizer::new(*existing)?
        && existing.fingerprint == new.pin.fingerprint
    {
        return Ok((StatusCode::OK, Json(existing)));
    }
    db::resources::check_free(&mut transaction, new.kind, &new.name).await?;
    app.jobs.admit(&mut transaction, std::slice::from_ref(&new.object)).await?;
    db::resources::publish(&mut transaction, new).await?;
    let stored = db::resources::get(&mut transaction, new.kind, &new.name).await?;
    transaction.commit().await?;
    Ok((StatusCode::CREATED, Json(Tokenizer::new(stored)?)))
}

/// List tokenizers, by name.
#[utoipa::path(get, path = "/v1/tokenizers", tag = "tokenizers", params(Paging),
    responses((status = 200, description = "A page of tokenizers.", body = Page<Tokenizer>)))]
async fn list_tokenizers(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Tokenizer>>> {
    resources::list(&app, Kind::Tokenizer, paging).await?.json(Tokenizer::new)
}

/// Describe a tokenizer.
#[utoipa::path(get, path = "/v1/tokenizers/{name}", tag = "tokenizers", params(("name" = String, Path)),
    responses((status = 200, description = "The tokenizer.", body = Tokenizer)))]
async fn get_tokenizer(State(app): State<App>, Path(name): Path<Name>) -> Result<Json<Tokenizer>> {
    Tokenizer::new(resources::get(&app, Kind::Tokenizer, &name).await?).map(Json)
}

/// Delete a tokenizer and its metrics.
///
/// Datasets keep their own copy. It is a 409 while an unfinished job needs it.
#[utoipa::path(delete, path = "/v1/tokenizers/{name}", tag = "tokenizers", params(("name" = String, Path)),
    responses((status = 204, description = "It is gone, and its disk is free.")))]
async fn delete_tokenizer(State(app): State<App>, Path(name): Path<Name>) -> Result<StatusCode> {
    let deleted = resources::delete(app.clone(), Kind::Tokenizer, name.clone()).await;
    app.names.forget(&name);
    deleted
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ExportQuery {
    /// Give `vocab.json` and `merges.txt` even if the tokenizer does not cut text as GPT-2 does.
    model_only: Option<bool>,
}

/// Download `tokenizer.json`, `tokenizer_config.json` or an export.
///
/// The exports are `tokenizer.tiktoken` with `tiktoken.json`, `vocab.json` with `merges.txt`, and
/// `vocab.txt`. One that could not give the same ids is a 422.
#[utoipa::path(get, path = "/v1/tokenizers/{name}/files/{file}", tag = "tokenizers", params(("name" = String, Path), ("file" = String, Path), ExportQuery),
    responses((status = 200, description = "The file.", body = inline(Binary), content_type = "application/octet-stream")))]
async fn download_tokenizer_file(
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
    let (object, contents) = resources::contents::<TokenizerContents>(&app, &name).await?;
    download::file(&app.store, &object, &contents.files, &file, request).await
}

/// Download a tokenizer as a tar, which unpacks to a folder that `AutoTokenizer` opens.
#[utoipa::path(get, path = "/v1/tokenizers/{name}/archive", tag = "tokenizers", params(("name" = String, Path)),
    responses((status = 200, description = "Its files, with no enclosing folder.", body = inline(Binary), content_type = "application/x-tar")))]
async fn download_tokenizer_archive(
    State(app): State<App>,
    Path(name): Path<Name>,
) -> Result<Response> {
    let resource = resources::get(&app, Kind::Tokenizer, &name).await?;
    let (object, contents) = resource.contents::<TokenizerContents>()?;
    download::archive(app, &resource, object, contents.files)
}

/// List every metrics row that was measured for a tokenizer, oldest first.
#[utoipa::path(get, path = "/v1/tokenizers/{name}/metrics", tag = "tokenizers", params(("name" = String, Path), Paging),
    responses((status = 200, description = "A page of rows.", body = Page<Metrics>)))]
async fn list_tokenizer_metrics(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Metrics>>> {
    let (limit, after) = (paging.limit()?, paging.after()?.unwrap_or(0));
    let mut conn = app.db.connection().await?;
    db::resources::get(&mut conn, Kind::Tokenizer, &name).await?;
    let found = db::metrics::list(&mut conn, &name, after, limit + 1).await?;
    Page::of(found, limit, |(number, _)| *number).json(|(_, metrics)| Ok(metrics))
}
