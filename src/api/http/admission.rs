//! Middleware that refuses a request which the server cannot take now.

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;

use crate::api::App;
use crate::error::{Code, Result};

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
