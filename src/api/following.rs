//! Following a job: its events and its log.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::App;
use super::extract::{Path, Query};
use super::jobs::Job;
use super::page::{Page, Paging};
use crate::db;
use crate::db::job_log::LogLine;
use crate::error::Result;
use crate::name::Name;

/// How often a job's progress is stored.
const EVENT_INTERVAL: Duration = Duration::from_millis(250);

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new().routes(routes!(stream_job_events)).routes(routes!(list_job_log))
}

/// Follow a job by server-sent events.
///
/// Each event's data is the job as JSON: first as it is, and then whenever it changes. The stream
/// closes when the job has ended. If it closes sooner, connect again.
#[utoipa::path(get, path = "/v1/jobs/{id}/events", tag = "jobs", params(("id" = String, Path)),
    responses((status = 200, description = "The events.", content(("text/event-stream")))))]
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
    let mut conn = app.db.connection().await?;
    db::jobs::get(&mut conn, &id).await?;
    let found = db::job_log::list(&mut conn, &id, after, limit + 1).await?;
    Ok(Json(Page::of(found, limit, |line| line.number)))
}
