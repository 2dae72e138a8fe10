//! The routes for jobs, and for previews of cleaning.

pub mod control;
pub mod job;
mod preview;
mod progress;
pub mod report;

use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::app::App;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(control::submit_job, job::list_jobs))
        .routes(routes!(control::validate_job))
        .routes(routes!(job::get_job, job::delete_job))
        .routes(routes!(control::cancel_job))
        .routes(routes!(control::retry_job))
        .routes(routes!(progress::stream_job_events))
        .routes(routes!(progress::list_job_log))
        .routes(routes!(report::get_job_report))
        .routes(routes!(preview::preview_cleaning))
}
