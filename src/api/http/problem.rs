//! Turns errors into RFC 9457 problem documents.

use axum::extract::Request;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, RETRY_AFTER};
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

use crate::error::{Code, Error, excerpt};

pub const PROBLEM_JSON: &str = "application/problem+json";

/// What went wrong, as RFC 9457 lays it out.
#[derive(Serialize, ToSchema)]
#[schema(example = json!({
    "type": "urn:corpusmill:problem:not_found",
    "title": "No such resource",
    "status": 404,
    "code": "not_found",
    "detail": "There is no corpus `web`.",
    "retryable": false
}))]
pub struct Problem {
    /// The code as a URI.
    r#type: String,
    title: &'static str,
    status: u16,
    /// Stable across releases, which may add codes.
    #[schema(value_type = String)]
    code: Code,
    /// The cause, and what to do next.
    detail: String,
    /// A JSON pointer to the part of the request at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pointer: Option<String>,
    /// Whether the same request or job may succeed later.
    retryable: bool,
}

impl From<Error> for Problem {
    fn from(Error { code, detail, pointer }: Error) -> Self {
        Self {
            r#type: format!("urn:corpusmill:problem:{}", code.name()),
            title: code.title(),
            status: code.status(),
            code,
            // Messages quote the request, which can be long.
            detail: excerpt(&detail, 2000),
            pointer,
            retryable: code.retryable(),
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let status =
            StatusCode::from_u16(self.code.status()).expect("the table holds real statuses");
        if status.is_server_error() {
            tracing::error!(code = self.code.name(), error = self.detail, "request failed");
        }
        let retry = matches!(status.as_u16(), 429 | 503).then_some([(RETRY_AFTER, "5")]);
        // The dashboard finds the error there, and shows it as a page.
        let error = Extension(self.clone());
        (status, retry, error, [(CONTENT_TYPE, PROBLEM_JSON)], Json(Problem::from(self)))
            .into_response()
    }
}

/// Turns the errors that the router and other libraries make into problem documents too.
pub async fn cover_all_errors(request: Request, next: Next) -> Response {
    let method = request.method().clone();
    let uri = request.uri().clone();
    let response = next.run(request).await;
    let status = response.status();
    let is_described =
        |kind: &HeaderValue| kind == PROBLEM_JSON || kind.as_bytes().starts_with(b"text/html");
    if status.as_u16() < 400 || response.headers().get(CONTENT_TYPE).is_some_and(is_described) {
        return response;
    }
    let path = uri.path();
    let error = match status {
        StatusCode::NOT_FOUND if method == "PUT" && path.ends_with("/files/") => {
            Code::NotFound.error(format!("The file needs a name, as in {path}part-0.jsonl."))
        }
        StatusCode::NOT_FOUND => {
            Code::NotFound.error(format!("Nothing is at {path}. The routes are listed at /docs."))
        }
        StatusCode::METHOD_NOT_ALLOWED => Code::MethodNotAllowed.error(format!(
            "{path} does not take {method}. The `Allow` header lists what it takes."
        )),
        StatusCode::RANGE_NOT_SATISFIABLE => Code::RangeNotSatisfiable
            .error("Ask for bytes within the size that `Content-Range` gives."),
        _ if status.is_client_error() => Code::MalformedRequest.error(status),
        _ => Error::internal(status),
    };
    let mut headers = response.into_parts().0.headers;
    let mut problem = error.into_response();
    headers.remove(CONTENT_TYPE);
    headers.remove(CONTENT_LENGTH);
    problem.headers_mut().extend(headers);
    problem
}
