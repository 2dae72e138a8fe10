//! Enough of the Hugging Face Hub's download protocol for its clients to load a tokenizer from here.

use axum::extract::State;
use axum::http::HeaderValue;
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};

use super::extract::Path;
use super::{App, download, resources};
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
struct Place {
    name: Name,
    revision: Option<String>,
    path: Option<String>,
}

/// An error, and what the Hub calls it if it is a 404. Clients tell by that whether to go on without a file.
struct Missing(Error, &'static str);

impl IntoResponse for Missing {
    fn into_response(self) -> Response {
        let header = (self.0.code == Code::NotFound).then_some([("x-error-code", self.1)]);
        (header, self.0).into_response()
    }
}

struct Repository {
    object: ObjectId,
    files: Vec<FileEntry>,
    /// The start of the tokenizer's fingerprint, so that no client's cache outlives a name's reuse.
    commit: String,
}

async fn open(app: &App, Place { name, revision, .. }: &Place) -> Result<Repository, Missing> {
    let found =
        resources::contents(app, name).await.map_err(|error| Missing(error, "RepoNotFound"));
    let (object, TokenizerContents { files, .. }) = found?;
    let commit = FileEntry::fingerprint(&files)[..40].to_owned();
    if revision.as_ref().is_some_and(|revision| revision != "main" && *revision != commit) {
        let detail = format!("The only revisions of `{name}` are `main` and {commit}.");
        return Err(Missing(Code::NotFound.error(detail), "RevisionNotFound"));
    }
    Ok(Repository { object, files, commit })
}

async fn resolve(
    State(app): State<App>,
    Path(place): Path<Place>,
    request: Parts,
) -> Result<Response, Missing> {
    let Repository { object, files, commit } = open(&app, &place).await?;
    let file =
        download::file(&app.store, &object, &files, &place.path.unwrap_or_default(), request).await;
    let mut response = file.map_err(|error| Missing(error, "EntryNotFound")).into_response();
    response
        .headers_mut()
        .insert("x-repo-commit", HeaderValue::try_from(commit).expect("hex digits"));
    Ok(response)
}

async fn describe(
    State(app): State<App>,
    Path(place): Path<Place>,
) -> Result<Json<Value>, Missing> {
    let Repository { files, commit, .. } = open(&app, &place).await?;
    let siblings: Value =
        files.iter().map(|file| json!({"rfilename": file.path, "size": file.bytes})).collect();
    Ok(Json(
        json!({"id": place.name, "modelId": place.name, "sha": commit, "private": false, "tags": [], "siblings": siblings}),
    ))
}

async fn tree(State(app): State<App>, Path(place): Path<Place>) -> Result<Json<Value>, Missing> {
    let Repository { files, .. } = open(&app, &place).await?;
    if place.path.is_some() {
        return Err(Missing(Code::NotFound.error("A tokenizer has no folders."), "EntryNotFound"));
    }
    Ok(Json(files.iter().map(|file| json!({"type": "file", "path": file.path, "size": file.bytes, "oid": file.sha256})).collect()))
}
