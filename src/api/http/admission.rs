//! Middleware that refuses a request which the server cannot take now.

use axum::body::HttpBody;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;

use super::access::is_open;
use super::extract::{MAX_JSON_BODY_BYTES, MIB, broken_off};
use crate::api::App;
use crate::error::{Code, Result};
use crate::models::MAX_FILE_BYTES;

/// This much of a body needs no reservation, since the cap on connections bounds the total.
const UNRESERVED_BODY_BYTES: usize = 64 << 10;

/// Refuses new work while the server stops, and all work on a server that only runs jobs.
pub async fn check_available(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response> {
    let path = request.uri().path();
    if app.jobs.shutdown.is_cancelled() && path != "/healthz" {
        return Err(Code::Unavailable.error("The server is stopping."));
    }
    if app.probes_only && !matches!(path, "/healthz" | "/readyz" | "/metrics") {
        return Err(Code::NotFound.error(
            "This server has the `--role` `worker`. Send requests to one that serves the API.",
        ));
    }
    Ok(next.run(request).await)
}

/// Reserves memory for a body that will be held whole, with one permit for each MiB.
pub async fn reserve_body_memory(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response> {
    // Uploads stream. Open routes read no body, and a caller without a token must reserve nothing.
    if request.uri().path().starts_with("/v1/corpora/") || is_open(request.uri().path()) {
        return Ok(next.run(request).await);
    }
    let (parts, mut body) = request.into_parts();
    let max_bytes = if parts.method == "PUT" { MAX_FILE_BYTES } else { MAX_JSON_BODY_BYTES };
    let mut permits = Vec::new();
    let mut reserve = |bytes: usize| -> Result<()> {
        while UNRESERVED_BODY_BYTES + permits.len() * MIB < bytes {
            permits.push(app.capacity.bodies.take()?);
        }
        Ok(())
    };
    match body.size_hint().exact() {
        // The route will refuse this body without reading it.
        Some(bytes) if bytes > max_bytes as u64 => {}
        Some(bytes) => reserve(bytes as usize)?,
        None => {
            let mut chunks = body.into_data_stream();
            let mut bytes = Vec::new();
            while bytes.len() <= max_bytes
                && let Some(chunk) = chunks.next().await
            {
                bytes.extend(chunk.map_err(broken_off)?);
                reserve(bytes.len())?;
            }
            body = bytes.into();
        }
    }
    Ok(next.run(Request::from_parts(parts, body)).await)
}
