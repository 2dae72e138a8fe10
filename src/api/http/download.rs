//! Serves the files of a tokenizer, dataset or model, one at a time or as an archive.

use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, Request};
use axum::http::header::{CONTENT_DISPOSITION, CONTENT_TYPE, ETAG, IF_NONE_MATCH, IF_RANGE, RANGE};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::StreamExt;
use itertools::Itertools;
use tower_http::services::ServeFile;
use utoipa::ToSchema;

use super::memory::Memory;
use super::stream;
use crate::api::App;
use crate::db::resources::Resource;
use crate::error::{Code, Error, Result};
use crate::store::{FileEntry, ObjectId, Store, Verifier};

/// Raw bytes.
#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
pub struct Binary(#[expect(dead_code, reason = "only its schema is used")] Vec<u8>);

/// Answers with the file at `path`, which must be among `files`. Its `ETag` is its SHA-256.
pub async fn file(
    store: &Store,
    object: &ObjectId,
    files: &[FileEntry],
    path: &str,
    mut request: Parts,
) -> Result<Response> {
    let memory = Memory::from_request_parts(&mut request, &()).await?;
    let entry = files.iter().find(|file| file.path == path).ok_or_else(|| {
        let known = files.iter().take(10).map(|file| &file.path).join(", ");
        Code::NotFound.error(format!(
            "There is no file `{path}`. The resource's `files` lists them, among them: {known}."
        ))
    })?;
    store.open_sized(&object.path(path), entry.bytes)?;
    let etag = format!("\"{}\"", entry.sha256);
    let header = |name| request.headers.get(name).and_then(|value| value.to_str().ok());
    let matches_etag = |tags: &str| {
        tags.split(',').any(|tag| tag.trim() == "*" || tag.trim().trim_start_matches("W/") == etag)
    };
    if header(IF_NONE_MATCH).is_some_and(matches_etag) {
        return Ok((StatusCode::NOT_MODIFIED, [(ETAG, etag)]).into_response());
    }
    // A server may answer any range request with the whole file. This one does so when it is asked
    // for several ranges at once.
    let honoured = |range: &&str| {
        range.starts_with("bytes=")
            && !range.contains(',')
            && header(IF_RANGE).is_none_or(|tag| tag == etag)
    };
    let mut inner = Request::builder().method(&request.method);
    if let Some(range) = header(RANGE).filter(honoured) {
        inner = inner.header(RANGE, range);
    }
    let inner = inner.body(Body::empty()).expect("its parts came from a valid request");
    let mut response = ServeFile::new(store.path(&object.path(path)))
        .with_buf_chunk_size(256 << 10)
        .try_call(inner)
        .await?;
    response.headers_mut().insert(ETAG, HeaderValue::try_from(etag).expect("hex digits"));
    if request.method == "HEAD" || !response.status().is_success() {
        return Ok(response.map(Body::new));
    }
    let reservation = memory.reserve_briefly(entry.bytes.min(1 << 20), "The download").await?;
    // A range cannot be checked, since the checksum is of the whole file.
    let is_whole = response.status() == StatusCode::OK;
    let mut verifier = is_whole.then(|| Verifier::new(object.path(path), entry.clone()));
    let send = move |chunk: Result<Bytes, axum::Error>| {
        let _held = &reservation;
        let chunk = chunk.map_err(Error::internal)?;
        let checked = verifier.as_mut().map_or(Ok(()), |verifier| verifier.check(&chunk));
        checked
            .inspect_err(|error| tracing::error!(error = error.detail, "a download broke off"))?;
        Result::<_>::Ok(chunk)
    };
    Ok(response.map(|file| Body::from_stream(Body::new(file).into_data_stream().map(send))))
}

/// Answers with a tar of `files`, with no enclosing folder.
pub async fn archive(
    app: App,
    memory: &Memory,
    resource: &Resource,
    object: ObjectId,
    files: Vec<FileEntry>,
) -> Result<Response> {
    let modified = resource.created_at.unix_seconds();
    let body = stream::body(app, memory, 0, move |store, out| {
        let mut tar = tar::Builder::new(out);
        for entry in files {
            let mut header = tar::Header::new_gnu();
            header.set_size(entry.bytes);
            header.set_mode(0o644);
            header.set_mtime(modified);
            header.set_uid(0);
            header.set_gid(0);
            let path = object.path(&entry.path);
            let file = store.open_sized(&path, entry.bytes)?;
            let name = entry.path.clone();
            tar.append_data(&mut header, name, Verifier::new(path, entry).reading(file))?;
        }
        Ok(tar.finish()?)
    })
    .await?;
    Ok(attachment(&format!("{}.tar", resource.name), "application/x-tar", body))
}

pub fn attachment(file_name: &str, content_type: &str, body: Body) -> Response {
    let disposition = format!("attachment; filename=\"{file_name}\"");
    ([(CONTENT_TYPE, content_type), (CONTENT_DISPOSITION, &disposition)], body).into_response()
}
