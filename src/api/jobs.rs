//! Submitting, reading and steering jobs.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::extract::{self, MIB, Path, Query};
use super::page::{Page, Paging};
use super::problem::Problem;
use super::{App, detached};

use crate::db::jobs::{JobRow, JobState, Progress};
use crate::db::{self, Timestamp};
use crate::error::{Code, Error, Result};
use crate::jobs::Submission;
use crate::name::Name;
use crate::operations::{JobResult, JobSpec, Operation};
use crate::store::sha256;

const LONGEST_WAIT_SECONDS: f64 = 7.0 * 86_400.0;

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(submit_job, list_jobs))
        .routes(routes!(validate_job))
        .routes(routes!(get_job, delete_job))
        .routes(routes!(cancel_job))
        .routes(routes!(retry_job))
}

/// A spec, and how far it has got.
#[derive(Serialize, ToSchema)]
pub(super) struct Job {
    id: Name,
    state: JobState,
    /// With every default and the corpus's fingerprint filled in.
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
struct Wait {
    /// Hold the answer until the job ends, for at most this many seconds.
    wait: Option<f64>,
}

impl Wait {
    fn patience(&self) -> Result<Duration> {
        match self.wait.unwrap_or(0.0) {
            seconds if seconds >= 0.0 => {
                Ok(Duration::from_secs_f64(seconds.min(LONGEST_WAIT_SECONDS)))
            }
            _ => Err(Code::InvalidRequest.error("`wait` must be a number of seconds, 0 or more.")),
        }
    }
}

/// The spec in a body, or an error that names the field at fault.
pub fn spec_of(body: serde_json::Value) -> Result<JobSpec> {
    // Serde would read a list as the settings in their order.
    if let Some(name) =
        Operation::ALL.map(Operation::as_str).into_iter().find(|name| body[name].is_array())
    {
        return Err(Error::invalid(
            format!("/{name}"),
            format!(
                "`{name}` must be an object of settings, not a list. `{{}}` means the defaults."
            ),
        ));
    }
    extract::typed(body)
}

/// Waits as asked, and answers 200 if the job has ended by then and 202 if not.
async fn accepted(app: &App, mut job: JobRow, patience: Duration) -> Result<Response> {
    if !patience.is_zero() {
        job = match app.jobs.wait(&job.id, patience).await {
            // The job exists, and an error would invite the caller to submit it again.
            Err(error) if error.code == Code::Unavailable => job,
            waited => waited?,
        };
    }
    let status = if job.state.has_ended() { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, [(LOCATION, format!("/v1/jobs/{}", job.id))], Json(Job::from(job))).into_response())
}

/// Submit a job.
///
/// The spec is checked, its inputs are pinned, and its output's name is reserved.
#[utoipa::path(post, path = "/v1/jobs", tag = "jobs", request_body = JobSpec,
    params(Wait, ("Idempotency-Key" = Option<String>, Header, nullable = false,
        description = "The same key and body return the first job, whatever its state. Another body is a 422.")),
    responses(
        (status = 202, description = "The job is queued or running.", body = Job, headers(("Location" = String))),
        (status = 200, description = "The job has ended. Look at its `state`.", body = Job, headers(("Location" = String)))))]
async fn submit_job(
    State(app): State<App>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    let patience = wait.patience()?;
    let key = headers.get("idempotency-key").map(|key| match key.to_str() {
        Ok(key) if (1..=255).contains(&key.len()) => Ok(key.to_owned()),
        _ => Err(Code::MalformedRequest
            .error("`Idempotency-Key` must be from 1 to 255 ASCII characters.")),
    });
    let idempotency_key = key.transpose()?;
    let body = extract::parse(&extract::read_text(body, MIB).await?);
    // Spacing and the order of keys do not make another request.
    let canonical = body.clone().map(|mut body| {
        body.sort_all_objects();
        body.to_string()
    });
    let request_digest = sha256(canonical.unwrap_or_default().as_bytes());
    let (jobs, submission) = (
        app.jobs.clone(),
        Submission { spec: body.and_then(spec_of), idempotency_key, request_digest },
    );
    accepted(&app, detached(async move { jobs.submit(submission).await }).await?, patience).await
}

/// Check a spec without running it.
#[utoipa::path(post, path = "/v1/jobs/validate", tag = "jobs", request_body = JobSpec,
    responses((status = 200, description = "The resolved spec.", body = JobSpec)))]
async fn validate_job(State(app): State<App>, body: Body) -> Result<Json<JobSpec>> {
    let spec = spec_of(extract::parse(&extract::read_text(body, MIB).await?)?)?;
    detached(async move { app.jobs.validate(spec).await }).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct JobsQuery {
    /// Only jobs in this state.
    state: Option<JobState>,
    limit: Option<usize>,
    cursor: Option<String>,
}

/// List jobs, newest first.
#[utoipa::path(get, path = "/v1/jobs", tag = "jobs", params(JobsQuery),
    responses((status = 200, description = "A page of jobs.", body = Page<Job>)))]
async fn list_jobs(
    State(app): State<App>,
    Query(JobsQuery { state, limit, cursor }): Query<JobsQuery>,
) -> Result<Json<Page<Job>>> {
    page_of_jobs(&app, state, Paging { limit, cursor }).await?.json(|job| Ok(job.into()))
}

/// Read a job.
///
/// A failed job is a 200 too, with the cause in its `error`.
#[utoipa::path(get, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path), Wait),
    responses((status = 200, description = "The job.", body = Job)))]
async fn get_job(
    State(app): State<App>,
    Path(id): Path<Name>,
    Query(wait): Query<Wait>,
) -> Result<Json<Job>> {
    Ok(Json(app.jobs.wait(&id, wait.patience()?).await?.into()))
}

/// Cancel a job.
///
/// The outputs of its finished operations stay, and its other names are freed.
#[utoipa::path(post, path = "/v1/jobs/{id}/cancel", tag = "jobs", params(("id" = String, Path)),
    responses((status = 200, description = "The canceled job.", body = Job)))]
async fn cancel_job(State(app): State<App>, Path(id): Path<Name>) -> Result<Json<Job>> {
    Ok(Json(detached(async move { app.jobs.cancel(&id).await }).await?.into()))
}

/// Retry a failed or canceled job.
///
/// It keeps its id and resumes after its last finished task. It is a 409 if an output's name was
/// taken meanwhile.
#[utoipa::path(post, path = "/v1/jobs/{id}/retry", tag = "jobs", params(("id" = String, Path), Wait),
    responses(
        (status = 202, description = "The job is queued or running.", body = Job),
        (status = 200, description = "The job has ended. Look at its `state`.", body = Job)))]
async fn retry_job(
    State(app): State<App>,
    Path(id): Path<Name>,
    Query(wait): Query<Wait>,
) -> Result<Response> {
    let (jobs, patience) = (app.jobs.clone(), wait.patience()?);
    accepted(&app, detached(async move { jobs.retry(&id).await }).await?, patience).await
}

/// Delete a job that has ended.
///
/// What it made stays. Its unfinished work and its idempotency key go.
#[utoipa::path(delete, path = "/v1/jobs/{id}", tag = "jobs", params(("id" = String, Path)),
    responses((status = 204, description = "It is gone.")))]
async fn delete_job(State(app): State<App>, Path(id): Path<Name>) -> Result<StatusCode> {
    detached(async move { app.jobs.delete(&id).await }).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(super) async fn page_of_jobs(
    app: &App,
    state: Option<JobState>,
    paging: Paging,
) -> Result<Page<JobRow>> {
    let (limit, after) = (paging.limit()?, paging.after::<String>()?);
    let found =
        db::jobs::list(&mut *app.db.connection().await?, state, after.as_deref(), limit + 1)
            .await?;
    Ok(Page::of(found, limit, |job| job.id.clone()))
}
