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
use crate::db::resources::Holder;
use crate::error::Result;
use crate::jobs::blocking;
use crate::name::{Kind, Name};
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
    let examples = removed_examples(&app, &job).await?;
    blocking(move || {
        Ok(html_page(pages::document(
            report::title(&job),
            html! { main { (report::report(&job, &examples, Markup::default())) } },
        )))
    })
    .await
}

/// Returns some of the documents that the job's cleaning removed. There are none if the cleaned
/// corpus has been deleted, even if its name is in use again.
pub async fn removed_examples(app: &App, job: &JobRow) -> Result<Vec<Removal>> {
    let Some(clean) = job.result.clean.clone() else { return Ok(Vec::new()) };
    let holder =
        db::resources::holder(&mut *app.db.connection().await?, Kind::Corpus, &clean.corpus)
            .await?;
    let object = match holder {
        Holder::Resource(corpus) if corpus.lineage.job.as_ref() == Some(&job.id) => corpus.object,
        _ => None,
    };
    let store = app.store.clone();
    blocking(move || {
        object.map_or(Ok(Vec::new()), |object| {
            Ledger::<Removal>::open(&store, &object)?.examples(&store, &clean.steps, 2)
        })
    })
    .await
}
