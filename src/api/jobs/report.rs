//! Serves a job's report.

use std::time::Duration;

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};

use crate::api::App;
use crate::api::http::extract::Path;
use crate::api::http::html::html_page;
use crate::clean::{Ledger, Removal};
use crate::db;
use crate::db::jobs::JobRow;
use crate::error::Result;
use crate::jobs::blocking;
use crate::name::{Kind, Name};
use crate::pages::parts::message;
use crate::pages::{self, report};

/// Read a job's report.
#[utoipa::path(
    get,
    path = "/v1/jobs/{id}/report",
    tag = "jobs",
    params(("id" = String, Path)),
    responses((
        status = 200,
        description = "One HTML file with SVG plots, for the operations that have finished.",
        body = String,
        content_type = "text/html"
    ))
)]
pub async fn get_job_report(State(app): State<App>, Path(id): Path<Name>) -> Result<Response> {
    let job = app.jobs.wait(&id, Duration::ZERO).await?;
    let header = report::header(&job);
    let title = report::title(&job).to_owned();
    let body = html! { main { (header) (sections(&app, job).await?) } };
    Ok(html_page(pages::document(&title, body)))
}

/// Renders the report's sections, with some of the documents that the job removed. There are none
/// of those if the cleaned corpus has been deleted, even if its name is in use again.
pub async fn sections(app: &App, job: JobRow) -> Result<Markup> {
    let name = job.spec.output_name(&job.id);
    let corpus =
        db::resources::made_by(&mut *app.db.connection().await?, Kind::Corpus, name, &job.id)
            .await?;
    let store = app.store.clone();
    blocking(move || {
        let cleaned = corpus.and_then(|corpus| corpus.object).zip(job.result.clean.as_ref());
        let examples = cleaned.map_or(Ok(Vec::new()), |(object, clean)| {
            Ledger::<Removal>::open(&store, &object)?.examples(&store, &clean.steps, 2)
        });
        Ok(html! {
            @if let Err(error) = &examples {
                p.notice.failed {
                    "The removed documents cannot be shown. " (message(&error.detail))
                }
            }
            (report::sections(&job, examples.as_deref().unwrap_or_default()))
        })
    })
    .await
}
