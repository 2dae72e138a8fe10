//! The dashboard: pages that the server renders, and that change nothing.

mod corpora;
mod datasets;
mod jobs;
mod layout;
mod playground;

use axum::Router;
use axum::routing::get;

use super::app::App;
use crate::pages;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(jobs::list))
        .route("/ui/jobs/{id}", get(jobs::show))
        .route("/ui/corpora", get(corpora::list))
        .route("/ui/corpora/{name}", get(corpora::documents))
        .route("/ui/corpora/{name}/removed", get(corpora::removed))
        .route("/ui/datasets", get(datasets::list))
        .route("/ui/datasets/{name}", get(datasets::show))
        .route("/ui/playground", get(playground::show))
        .route(pages::SCRIPT_PATH, get(([("content-type", "text/javascript")], pages::SCRIPT)))
}
