//! The dashboard: pages that the server renders, and that change nothing.

mod address;
mod corpora;
mod datasets;
mod errors;
mod jobs;
mod layout;
mod links;
mod playground;

use axum::Router;
use axum::routing::get;
pub use errors::render_error_pages;

use super::app::App;
use crate::pages;

pub fn routes() -> Router<App> {
    Router::new()
        .route("/", get(jobs::list::show))
        .route("/ui/compare", get(jobs::compare::show))
        .route("/ui/jobs/{id}", get(jobs::job::show))
        .route("/ui/jobs/{id}/outputs/{kind}", get(links::follow_output))
        .route("/ui/corpora", get(corpora::list))
        .route("/ui/corpora/{name}", get(corpora::overview::show))
        .route("/ui/corpora/{name}/documents", get(corpora::documents::list))
        .route("/ui/corpora/{name}/documents/{position}", get(corpora::documents::show))
        .route("/ui/corpora/{name}/removed", get(corpora::ledger::removed))
        .route("/ui/corpora/{name}/changed", get(corpora::ledger::changed))
        .route("/ui/corpora/{name}/find", get(corpora::find::show))
        .route("/ui/datasets", get(datasets::list))
        .route("/ui/datasets/{name}", get(datasets::show))
        .route("/ui/playground", get(playground::show).post(playground::submit))
        .route(pages::SCRIPT_PATH, get(([("content-type", "text/javascript")], pages::SCRIPT)))
}
