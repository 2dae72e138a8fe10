//! Answers the liveness and readiness probes.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;

use crate::BUILD;
use crate::api::App;
use crate::error::{Code, Result};

#[derive(Serialize, ToSchema)]
pub struct Health {
    status: &'static str,
    /// The version of corpusmill.
    build: &'static str,
}

const HEALTHY: Health = Health { status: "ok", build: BUILD };

/// Check that the process answers.
#[utoipa::path(
    get,
    path = "/healthz",
    tag = "service",
    responses((status = 200, description = "The process answers.", body = Health))
)]
pub async fn check_health() -> Json<Health> {
    Json(HEALTHY)
}

/// Check that the server can take work.
///
/// It is a 503 while the database or the data directory is out of reach, the disk is full, or the
/// server is stopping.
#[utoipa::path(
    get,
    path = "/readyz",
    tag = "service",
    responses((status = 200, description = "The server can take work.", body = Health))
)]
pub async fn check_readiness(State(app): State<App>) -> Result<Json<Health>> {
    app.db.ping().await.map_err(|error| Code::Unavailable.error(error))?;
    let unreadable =
        |error| Code::Unavailable.error(format!("The data directory cannot be read: {error}"));
    tokio::fs::metadata(app.store.path("objects")).await.map_err(unreadable)?;
    app.jobs.check_queue_runs().await.map_err(|error| Code::Unavailable.error(error))?;
    Ok(Json(HEALTHY))
}
