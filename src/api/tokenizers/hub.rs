//! Serves enough of the Hugging Face Hub's download protocol for its clients to load a tokenizer.

use axum::extract::State;
use axum::http::HeaderValue;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::api::App;
use crate::api::http::download;
use crate::api::http::extract::Path;
use crate::error::{Code, Error};
use crate::name::Name;
use crate::resource::TokenizerContents;
use crate::store::{FileEntry, ObjectId};

pub fn routes() -> Router<App> {
    Router::new()
        .route("/hub/{name}/resolve/{revision}/{*path}", get(resolve))
        .route("/hub/api/models/{name}", get(describe))
        .route("/hub/api/models/{name}/revision/{revision}", get(describe))
        .route("/hub/api/models/{name}/tree/{revision}", get(tree))
        .route("/hub/api/models/{name}/tree/{revision}/{*path}", get(tree))
}

#[derive(Deserialize)]
struct HubPath {
    name: Name,
    revision: Option<String>,
    path: Option<String>,
}

/// Pairs an error with the Hub's name for it, which is sent with a 404. Clients decide by that
/// name whether to go on without a file.
struct HubError(Error, &'static str);

impl IntoResponse for HubError {
    fn into_response(self) -> Response {
        let header = (self.0.code == Code::NotFound).then_some([("x-error-code", self.1)]);
        (header, self.0).into_response()
    }
}

struct Repository {
    object: ObjectId,
    files: Vec<FileEntry>,
    /// It comes from the fingerprint, so that no client uses its cache after a name is reused.
    commit: String,
}

async fn open(app: &App, HubPath { name, revision, .. }: &HubPath) -> Result<Repository, HubError> {
    let found = app.catalog.contents(name).await.map_err(|error| HubError(error, "RepoNotFound"));
    let (object, TokenizerContents { files, .. }) = found?;
    let commit = FileEntry::fingerprint(&files)[..40].to_owned();
    if revision.as_ref().is_some_and(|revision| revision != "main" && *revision != commit) {
        let detail = format!("The only revisions of `{name}` are `main` and {commit}.");
        return Err(HubError(Code::NotFound.error(detail), "RevisionNotFound"));
    }
    Ok(Repository { object, files, commit })
}

async fn resolve(
    State(app): State<App>,
    Path(hub_path): Path<HubPath>,
    request: Parts,
) -> Result<Response, HubError> {
    let Repository { object, files, commit } = open(&app, &hub_path).await?;
    let file =
        download::file(&app.store, &object, &files, &hub_path.path.unwrap_or_default(), request)
            .await;
    let mut response = file.map_err(|error| HubError(error, "EntryNotFound")).into_response();
    response
        .headers_mut()
        .insert("x-repo-commit", HeaderValue::try_from(commit).expect("hex digits"));
    Ok(response)
}

async fn describe(
    State(app): State<App>,
    Path(hub_path): Path<HubPath>,
) -> Result<Json<Value>, HubError> {
    let Repository { files, commit, .. } = open(&app, &hub_path).await?;
    let siblings: Value =
        files.iter().map(|file| json!({"rfilename": file.path, "size": file.bytes})).collect();
    Ok(Json(json!({
        "id": hub_path.name,
        "modelId": hub_path.name,
        "sha": commit,
        "private": false,
        "tags": [],
        "siblings": siblings,
    })))
}

async fn tree(
    State(app): State<App>,
    Path(hub_path): Path<HubPath>,
) -> Result<Json<Value>, HubError> {
    let Repository { files, .. } = open(&app, &hub_path).await?;
    if hub_path.path.is_some() {
        return Err(HubError(Code::NotFound.error("A tokenizer has no folders."), "EntryNotFound"));
    }
    let entry = |file: &FileEntry| {
        json!({
            "type": "file",
            "path": file.path,
            "size": file.bytes,
            "oid": file.sha256,
        })
    };
    Ok(Json(files.iter().map(entry).collect()))
}
