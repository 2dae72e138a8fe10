//! Lists, describes and deletes jobs.

use std::time::Duration;

use axum::Json;
use axum::extract::{RawQuery, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use crate::api::App;
use crate::api::detach::detached;
use crate::api::http::extract::{Path, Query, split_repeated};
use crate::api::http::paging::{Page, Paging};
use crate::api::http::problem::Problem;
use crate::db::Timestamp;
use crate::db::jobs::search::{self, JobFilter};
use crate::db::jobs::{JobRow, JobState, Progress};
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
    /// Only jobs with this label: `key=value`, or a key alone for any value. If it is repeated, a
    /// job must have them all.
    #[serde(default)]
    #[param(required = false)]
    label: Vec<String>,
    /// Only jobs that read a corpus, tokenizer or model of this name.
    #[param(value_type = Option<String>)]
    input: Option<Name>,
    /// Only jobs with this `output`, and those that import into a corpus of this name.
    #[param(value_type = Option<String>)]
    output: Option<Name>,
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
    RawQuery(query): RawQuery,
) -> Result<Json<Page<Job>>> {
    let (label, rest) = split_repeated(&query.unwrap_or_default(), "label");
    let JobsQuery { state, label, input, output, limit, cursor } =
        JobsQuery { label, ..Query::parse(&rest)?.0 };
    let filter = JobFilter { state, input, output, ..JobFilter::with_labels(&label)? };
    let paging = Paging { limit, cursor };
    let limit = paging.limit()?;
    let after = paging.after::<String>()?;
    let mut conn = app.db.connection().await?;
    let found = search::list(&mut conn, &filter, after.as_deref(), limit + 1).await?;
    Page::of(found, limit, |job| job.id.clone()).json(|job| Ok(job.into()))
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

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct DeleteQuery {
    /// Also delete the corpus, tokenizer, dataset and model that it made. Imported files stay.
    outputs: Option<bool>,
}

/// Delete a job that has ended.
///
/// Its unfinished work and its idempotency key go. What it made stays, unless `outputs` is true.
/// Then it is a 409, and nothing is deleted, while an unfinished job needs one of those.
#[utoipa::path(
    delete,
    path = "/v1/jobs/{id}",
    tag = "jobs",
    params(("id" = String, Path), DeleteQuery),
    responses((status = 204, description = "It is gone."))
)]
pub async fn delete_job(
    State(app): State<App>,
    Path(id): Path<Name>,
    Query(query): Query<DeleteQuery>,
) -> Result<StatusCode> {
    detached(async move {
        let job = app.catalog.delete_job(&id, query.outputs == Some(true)).await?;
        app.tokenizer_paths.forget(job.spec.output_name(&id));
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
