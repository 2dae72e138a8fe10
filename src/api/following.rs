//! Following a job: its events, its log and its report.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::header::CONTENT_SECURITY_POLICY;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{Html, IntoResponse, Response};
use futures_util::stream;
use maud::{Markup, html};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::extract::{Path, Query};
use super::jobs::Job;
use super::page::{Page, Paging};
use crate::clean::{Ledger, Removal};
use crate::db;
use crate::db::job_log::LogLine;
use crate::db::jobs::JobRow;
use crate::db::resources::Holder;
use crate::error::Result;
use crate::jobs::blocking;
use crate::name::{Kind, Name};
use crate::pages::{self, report};

/// How often a job's progress is stored.
const EVENT_INTERVAL: Duration = Duration::from_millis(250);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(stream_job_events))
        .routes(routes!(list_job_log))
        .routes(routes!(get_job_report))
}

/// Follow a job by server-sent events.
///
/// Each event's data is the job as JSON: first as it is, and then whenever it changes. The stream
/// closes when the job has ended. If it closes sooner, connect again.
#[utoipa::path(get, path = "/v1/jobs/{id}/events", tag = "jobs", params(("id" = String, Path)),
    responses((status = 200, description = "The events.", body = String, content_type = "text/event-stream")))]
async fn stream_job_events(State(app): State<App>, Path(id): Path<Name>) -> Result<Response> {
    let first = app.jobs.wait(&id, Duration::ZERO).await?;
    // The state is the job to send if it is known, and what was sent last.
    let events = stream::unfold(Some((Some(first), String::new())), move |state| {
        let (jobs, id) = (app.jobs.clone(), id.clone());
        async move {
            let (mut known, sent) = state?;
            while !jobs.shutdown.is_cancelled() {
                let job = match known.take() {
                    Some(job) => job,
                    None => jobs.wait(&id, EVENT_INTERVAL).await.ok()?,
                };
                let (goes_on, data) =
                    (!job.state.has_ended(), serde_json::to_string(&Job::from(job)).ok()?);
                if data != sent {
                    return Some((
                        Result::<_>::Ok(Event::default().data(&data)),
                        goes_on.then_some((None, data)),
                    ));
                }
            }
            None
        }
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

/// List a job's attempts, stages and Slurm arrays, and its workers' output.
#[utoipa::path(get, path = "/v1/jobs/{id}/log", tag = "jobs", params(("id" = String, Path), Paging),
    responses((status = 200, description = "A page of its last 10,000 lines, oldest first.", body = Page<LogLine>)))]
async fn list_job_log(
    State(app): State<App>,
    Path(id): Path<Name>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<LogLine>>> {
    let (limit, after) = (paging.limit()?, paging.after()?.unwrap_or(0));
    let mut conn = app.db.read().await?;
    db::jobs::get(&mut conn, &id).await?;
    let found = db::job_log::list(&mut conn, &id, after, limit + 1).await?;
    Ok(Json(Page::of(found, limit, |line| line.number)))
}

/// Read a job's report.
#[utoipa::path(get, path = "/v1/jobs/{id}/report", tag = "jobs", params(("id" = String, Path)),
    responses((status = 200, description = "One HTML file with SVG plots, for the operations that have finished.", body = String, content_type = "text/html")))]
async fn get_job_report(State(app): State<App>, Path(id): Path<Name>) -> Result<Response> {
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

pub(super) fn html_page(page: Markup) -> Response {
    ([(CONTENT_SECURITY_POLICY, pages::POLICY)], Html(page.into_string())).into_response()
}

/// None if the cleaned corpus has been deleted, even if its name is in use again.
pub(super) async fn removed_examples(app: &App, job: &JobRow) -> Result<Vec<Removal>> {
    let Some(clean) = job.result.clean.clone() else { return Ok(Vec::new()) };
    let object =
        match db::resources::holder(&mut *app.db.read().await?, Kind::Corpus, &clean.corpus).await?
        {
            Holder::Resource(corpus) if corpus.lineage.job.as_ref() == Some(&job.id) => {
                corpus.object
            }
            _ => None,
        };
    let store = app.store.clone();
    blocking(move || {
        object.map_or(Ok(Vec::new()), |object| {
            Ledger::open(&store, &object)?.examples(&store, &clean.steps, 2)
        })
    })
    .await
}
