//! Streams a job's events, and lists its log.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::stream;

use super::job::Job;
use crate::api::App;
use crate::api::http::extract::{Path, Query};
use crate::api::http::paging::{Page, Paging};
use crate::db;
use crate::db::job_log::LogLine;
use crate::error::Result;
use crate::name::Name;

/// A job's progress is stored this often, so reading it more often would show nothing new.
const EVENT_INTERVAL: Duration = Duration::from_millis(250);

/// Follow a job by server-sent events.
///
/// Each event's data is the job as JSON: first as it is, and then whenever it changes. The stream
/// closes when the job has ended. If it closes sooner, connect again.
#[utoipa::path(
    get,
    path = "/v1/jobs/{id}/events",
    tag = "jobs",
    params(("id" = String, Path)),
    responses((status = 200, description = "The events.", content(("text/event-stream"))))
)]
pub async fn stream_job_events(State(app): State<App>, Path(id): Path<Name>) -> Result<Response> {
    let first = app.jobs.wait(&id, Duration::ZERO).await?;
    // The stream's state is the next job to send, if it has been read already, and the last event.
    let events = stream::unfold(Some((Some(first), String::new())), move |state| {
        let jobs = app.jobs.clone();
        let id = id.clone();
        async move {
            let (mut known, sent) = state?;
            while !jobs.shutdown.is_cancelled() {
                let job = match known.take() {
                    Some(job) => job,
                    None => jobs.wait(&id, EVENT_INTERVAL).await.ok()?,
                };
                let continues = !job.state.has_ended();
                let data = serde_json::to_string(&Job::from(job)).ok()?;
                if data != sent {
                    let event = Event::default().data(&data);
                    return Some((Result::<_>::Ok(event), continues.then_some((None, data))));
                }
            }
            None
        }
    });
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

/// List a job's attempts, stages and Slurm arrays, and its workers' output.
#[utoipa::path(
    get,
    path = "/v1/jobs/{id}/log",
    tag = "jobs",
    params(("id" = String, Path), Paging),
    responses((
        status = 200,
        description = "A page of its last 10,000 lines, oldest first.",
        body = Page<LogLine>
    ))
)]
pub async fn list_job_log(
    State(app): State<App>,
    Path(id): Path<Name>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<LogLine>>> {
    let limit = paging.limit()?;
    let after = paging.after()?.unwrap_or(0);
    let mut conn = app.db.connection().await?;
    db::jobs::get(&mut conn, &id).await?;
    let found = db::job_log::list(&mut conn, &id, after, limit + 1).await?;
    Ok(Json(Page::of(found, limit, |line| line.number)))
}
