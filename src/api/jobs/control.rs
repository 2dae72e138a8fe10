//! Submits, validates, cancels and retries jobs.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use axum::http::header::LOCATION;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};

use super::job::{Job, Wait};
use crate::api::App;
use crate::api::detach::detached;
use crate::api::http::extract::{self, MIB, Path, Query};
use crate::db::jobs::JobRow;
use crate::error::{Code, Error, Result};
use crate::jobs::Submission;
use crate::name::Name;
use crate::operations::{JobSpec, Operation};
use crate::store::sha256;

/// Returns the spec in a body, or an error that names the field at fault.
pub fn spec_of(mut body: serde_json::Value) -> Result<JobSpec> {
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
    floats_to_integers(&mut body);
    extract::typed(body)
}

/// Turns each float without a fraction into an integer, since people write a budget as `1e9`.
fn floats_to_integers(value: &mut serde_json::Value) {
    use serde_json::Value::{Array, Number, Object};
    match value {
        Array(items) => items.iter_mut().for_each(floats_to_integers),
        Object(members) => members.values_mut().for_each(floats_to_integers),
        Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or(f64::NAN);
            if float.fract() == 0.0 && (0.0..u64::MAX as f64).contains(&float) {
                *number = (float as u64).into();
            }
        }
        _ => {}
    }
}

/// Waits as asked, and answers 200 if the job has ended by then and 202 if not.
async fn accepted(app: &App, mut job: JobRow, timeout: Duration) -> Result<Response> {
    if !timeout.is_zero() && !job.state.has_ended() {
        // Warnings about a repeated key are not stored with the job.
        let warnings = job.warnings.clone();
        job = match app.jobs.wait(&job.id, timeout).await {
            // The job exists, and an error would invite the caller to submit it again.
            Err(error) if error.code == Code::Unavailable => job,
            waited => waited?,
        };
        let unstored: Vec<_> =
            warnings.into_iter().filter(|one| !job.warnings.contains(one)).collect();
        job.warnings.extend(unstored);
    }
    let status = if job.state.has_ended() { StatusCode::OK } else { StatusCode::ACCEPTED };
    Ok((status, [(LOCATION, format!("/v1/jobs/{}", job.id))], Json(Job::from(job))).into_response())
}

/// Submit a job.
///
/// The spec is checked, its inputs are pinned, and its output's name is reserved.
#[utoipa::path(
    post,
    path = "/v1/jobs",
    tag = "jobs",
    request_body = JobSpec,
    params(
        Wait,
        (
            "Idempotency-Key" = Option<String>,
            Header,
            nullable = false,
            description = "The same key and body return the first job, whatever its state. \
                           It warns if an input has changed since. Another body is a 422."
        )
    ),
    responses(
        (
            status = 202,
            description = "The job is queued or running.",
            body = Job,
            headers(("Location" = String))
        ),
        (
            status = 200,
            description = "The job has ended. Look at its `state`.",
            body = Job,
            headers(("Location" = String))
        )
    )
)]
pub async fn submit_job(
    State(app): State<App>,
    Query(wait): Query<Wait>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response> {
    let timeout = wait.timeout()?;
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
    let submission = Submission { spec: body.and_then(spec_of), idempotency_key, request_digest };
    let jobs = app.jobs.clone();
    let job = detached(async move { jobs.submit(submission).await }).await?;
    accepted(&app, job, timeout).await
}

/// Check a spec without running it.
#[utoipa::path(
    post,
    path = "/v1/jobs/validate",
    tag = "jobs",
    request_body = JobSpec,
    responses((status = 200, description = "The resolved spec.", body = JobSpec))
)]
pub async fn validate_job(State(app): State<App>, body: Body) -> Result<Json<JobSpec>> {
    let spec = spec_of(extract::parse(&extract::read_text(body, MIB).await?)?)?;
    detached(async move { app.jobs.validate(spec).await }).await.map(Json)
}

/// Cancel a job.
///
/// The outputs of its finished operations stay, and its other names are freed.
#[utoipa::path(
    post,
    path = "/v1/jobs/{id}/cancel",
    tag = "jobs",
    params(("id" = String, Path)),
    responses((status = 200, description = "The canceled job.", body = Job))
)]
pub async fn cancel_job(State(app): State<App>, Path(id): Path<Name>) -> Result<Json<Job>> {
    Ok(Json(detached(async move { app.jobs.cancel(&id).await }).await?.into()))
}

/// Retry a failed or canceled job.
///
/// It keeps its id and resumes after its last finished task. It is a 409 if an output's name was
/// taken meanwhile.
#[utoipa::path(
    post,
    path = "/v1/jobs/{id}/retry",
    tag = "jobs",
    params(("id" = String, Path), Wait),
    responses(
        (status = 202, description = "The job is queued or running.", body = Job),
        (status = 200, description = "The job has ended. Look at its `state`.", body = Job)
    )
)]
pub async fn retry_job(
    State(app): State<App>,
    Path(id): Path<Name>,
    Query(wait): Query<Wait>,
) -> Result<Response> {
    let timeout = wait.timeout()?;
    let jobs = app.jobs.clone();
    let job = detached(async move { jobs.retry(&id).await }).await?;
    accepted(&app, job, timeout).await
}
