//! Giving a name to a tokenizer from a file, from the Hub, or from a sweep.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::download::Binary;
use super::extract::{JsonBody, Path, Query, read_text};
use super::tokenizers::Tokenizer;
use super::{App, detached};
use crate::db;
use crate::db::resources::Holder;
use crate::error::{Code, Error, Result};
use crate::jobs::blocking;
use crate::models::MAX_FILE_BYTES;
use crate::name::Name;
use crate::resource::{Lineage, NewResource, TokenizerContents};
use crate::store::NewObject;
use crate::tokenizer::{Roles, TokenizerFiles, TokenizerInfo};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(import_hub_tokenizer))
        .routes(routes!(upload_tokenizer))
        .routes(routes!(keep_sweep_point))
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
    let json = read_text(body, MAX_FILE_BYTES).await?;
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
