//! The probes.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use crate::BUILD;
use crate::error::{Code, Result};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(check_health)).routes(routes!(check_readiness))
}

#[derive(Serialize, ToSchema)]
struct Health {
    status: &'static str,
    /// The version of corpusmill.
    build: &'static str,
}

const WELL: Health = Health { status: "ok", build: BUILD };

/// Check that the process answers.
#[utoipa::path(get, path = "/healthz", tag = "service", responses((status = 200, description = "It does.", body = Health)))]
async fn check_health() -> Json<Health> {
    Json(WELL)
}

/// Check that the server can take work.
///
/// It is a 503 while the database or the data directory is out of reach, or the server is stopping.
#[utoipa::path(get, path = "/readyz", tag = "service", responses((status = 200, description = "It can.", body = Health)))]
async fn check_readiness(State(app): State<App>) -> Result<Json<Health>> {
    app.db.ping().await.map_err(|error| Code::Unavailable.error(error))?;
    let unreadable =
        |error| Code::Unavailable.error(format!("The data directory cannot be read: {error}"));
    tokio::fs::metadata(app.store.path("objects")).await.map_err(unreadable)?;
    Ok(Json(WELL))
}
