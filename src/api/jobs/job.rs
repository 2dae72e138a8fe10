//! Lists, describes and deletes jobs.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::App;
use crate::api::detach::detached;
use crate::api::http::extract::{Path, Query};
use crate::api::http::paging::{Page, Paging};
use crate::api::http::problem::Problem;
use crate::db::jobs::{JobRow, JobState, Progress};
use crate::db::{self, Timestamp};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::operations::{JobResult, JobSpec};

const MAX_WAIT_SECONDS: f64 = 7.0 * 86_400.0;

/// A spec, and how far it has got.
#[derive(Serialize, ToSchema)]
pub struct Job {
    id: Name,
    state: JobState,
    /// The spec, with every default and the corpus's fingerprint filled in.
    spec: JobSpec,
    /// Null until it starts.
    progress: Option<Progress>,
    result: JobResult,
    warnings: Vec<String>,
    /// Why it failed.
    error: Option<Problem>,
    /// How many times it has been started.
    attempt: i64,
    created_at: Timestamp,
    started_at: Option<Timestamp>,
    finished_at: Option<Timestamp>,
}

impl From<JobRow> for Job {
    fn from(job: JobRow) -> Self {
        let JobRow {
            id,
            state,
            spec,
            progress,
            result,
            warnings,
            error,
            attempt,
            created_at,
            started_at,
            finished_at,
            ..
        } = job;
        Self {
            id,
            state,
            spec,
            progress,
            result,
            warnings,
            error: error.map(Problem::from),
            attempt,
            created_at,
            started_at,
            finished_at,
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Wait {
    /// Hold the answer until the job ends, for at most this many seconds.
    wait: Option<f64>,
}

impl Wait {
    pub fn timeout(&self) -> Result<Duration> {
        match self.wait.unwrap_or(0.0) {
            seconds if seconds >= 0.0 => Ok(Duration::from_secs_f64(seconds.min(MAX_WAIT_SECONDS))),
            _ => Err(Code::InvalidRequest.error("`wait` must be a number of seconds, 0 or more.")),
        }
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct JobsQuery {
    /// Only jobs in this state.
    state: Option<JobState>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List jobs, newest first.
#[utoipa::path(
    get,
    path = "/v1/jobs",
    tag = "jobs",
    params(JobsQuery),
    responses((status = 200, description = "A page of jobs.", body = Page<Job>))
)]
pub async fn list_jobs(
    State(app): State<App>,
    Query(JobsQuery { state, limit, cursor }): Query<JobsQuery>,
) -> Result<Json<Page<Job>>> {
    page_of_jobs(&app, state, Paging { limit, cursor }).await?.json(|job| Ok(job.into()))
}

/// Read a job.
///
/// A failed job is a 200 too, with the cause in its `error`.
#[utoipa::path(
    get,
    path = "/v1/jobs/{id}",
    tag = "jobs",
    params(("id" = String, Path), Wait),
    responses((status = 200, description = "The job.", body = Job))
)]
pub async fn get_job(
    State(app): State<App>,
    Path(id): Path<Name>,
    Query(wait): Query<Wait>,
) -> Result<Json<Job>> {
    Ok(Json(app.jobs.wait(&id, wait.timeout()?).await?.into()))
}

/// Delete a job that has ended.
///
/// What it made stays. Its unfinished work and its idempotency key go.
#[utoipa::path(
    delete,
    path = "/v1/jobs/{id}",
    tag = "jobs",
    params(("id" = String, Path)),
    responses((status = 204, description = "It is gone."))
)]
pub async fn delete_job(State(app): State<App>, Path(id): Path<Name>) -> Result<StatusCode> {
    detached(async move { app.jobs.delete(&id).await }).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub async fn page_of_jobs(
    app: &App,
    state: Option<JobState>,
    paging: Paging,
) -> Result<Page<JobRow>> {
    let limit = paging.limit()?;
    let after = paging.after::<String>()?;
    let mut conn = app.db.connection().await?;
    let found = db::jobs::list(&mut conn, state, after.as_deref(), limit + 1).await?;
    Ok(Page::of(found, limit, |job| job.id.clone()))
}
