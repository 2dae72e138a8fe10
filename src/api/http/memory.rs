//! Has every request draw on the server's one pool of memory: for its body, its work and its
//! answer.

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;

use super::access::is_open;
use super::extract::{MAX_JSON_BODY_BYTES, MIB, broken_off};
use crate::api::App;
use crate::error::{Error, Result};
use crate::jobs::blocking;
use crate::memory::{MemoryConsumer, Reservation};
use crate::models::MAX_FILE_BYTES;

/// A body or an answer of up to this size reserves nothing. The cap on connections bounds those.
pub const SMALL_BODY_BYTES: usize = 64 << 10;
/// A body is held as it came, in one piece, as text and as parsed values.
const BYTES_PER_BODY_BYTE: u64 = 6;

/// Extracts the request's share of the pool.
#[derive(Clone)]
pub struct Memory(pub MemoryConsumer);

impl<S: Sync> FromRequestParts<S> for Memory {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        parts.extensions.get().cloned().ok_or_else(|| Error::internal("The route has no memory."))
    }
}

impl Memory {
    /// Waits its turn for memory that a slow client may keep for long.
    pub async fn reserve(&self, bytes: u64, purpose: &'static str) -> Result<Reservation> {
        let consumer = self.0.clone();
        blocking(move || consumer.reserve(bytes, purpose)).await
    }

    /// Reserves memory for work that ends soon, which need not wait if it is small.
    pub async fn reserve_briefly(&self, bytes: u64, purpose: &'static str) -> Result<Reservation> {
        match self.0.try_reserve_briefly(bytes) {
            Some(reservation) => Ok(reservation),
            None => self.reserve(bytes, purpose).await,
        }
    }

    /// Reserves memory for a body that will be held whole.
    async fn reserve_body(&self, body: Body, max_bytes: usize) -> Result<(Body, Vec<Reservation>)> {
        let reserve = |bytes| self.reserve_briefly(bytes * BYTES_PER_BODY_BYTE, "The body");
        if let Some(bytes) = body.size_hint().exact() {
            // The route will refuse a larger body without reading it.
            let is_held = (SMALL_BODY_BYTES as u64 + 1..=max_bytes as u64).contains(&bytes);
            return Ok((body, if is_held { vec![reserve(bytes).await?] } else { Vec::new() }));
        }
        let mut chunks = body.into_data_stream();
        let mut bytes = Vec::new();
        let mut reservations = Vec::new();
        while bytes.len() <= max_bytes
            && let Some(chunk) = chunks.next().await
        {
            bytes.extend(chunk.map_err(broken_off)?);
            while SMALL_BODY_BYTES + reservations.len() * MIB < bytes.len() {
                reservations.push(reserve(MIB as u64).await?);
            }
        }
        Ok((bytes.into(), reservations))
    }

    /// Counts an answer until its last byte has been sent.
    async fn hold_answer(&self, response: Response, may_refuse: bool) -> Result<Response> {
        let is_large = |bytes: &u64| *bytes > SMALL_BODY_BYTES as u64;
        let Some(bytes) = response.body().size_hint().exact().filter(is_large) else {
            return Ok(response);
        };
        let _reservation = match self.0.try_reserve_briefly(bytes) {
            Some(reservation) => reservation,
            // The answer is in memory already, so it is refused only if the pool has nothing left.
            None if may_refuse && self.0.is_exhausted() => return Err(MemoryConsumer::busy()),
            None => self.0.record(bytes),
        };
        let (parts, body) = response.into_parts();
        let bytes = axum::body::to_bytes(body, usize::MAX).await.map_err(Error::internal)?;
        Ok(Response::from_parts(
            parts,
            Bytes::from_owner(HeldAnswer { bytes, _reservation }).into(),
        ))
    }
}

struct HeldAnswer {
    bytes: Bytes,
    _reservation: Reservation,
}

impl AsRef<[u8]> for HeldAnswer {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub async fn account_for_memory(
    State(app): State<App>,
    request: Request,
    next: Next,
) -> Result<Response> {
    // Open routes read no body, and a caller without a token must reserve nothing.
    if is_open(request.uri().path()) {
        return Ok(next.run(request).await);
    }
    let memory = Memory(app.jobs.config.api_memory.consumer());
    let (mut parts, body) = request.into_parts();
    parts.extensions.insert(memory.clone());
    // A request that may have changed something must get its answer.
    let may_refuse = parts.method == "GET";
    let max_bytes = if parts.method == "PUT" { MAX_FILE_BYTES } else { MAX_JSON_BODY_BYTES };
    // An upload streams, and reserves as it goes.
    let path = parts.uri.path();
    let is_upload = path.starts_with("/v1/corpora/")
        || (parts.method == "PUT" && path.starts_with("/v1/models/"));
    let (body, reservations) = match is_upload {
        true => (body, Vec::new()),
        false => memory.reserve_body(body, max_bytes).await?,
    };
    let response = next.run(Request::from_parts(parts, body)).await;
    let response = memory.hold_answer(response, may_refuse).await;
    drop(reservations);
    response
}
