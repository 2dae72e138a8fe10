//! Jobs as they are stored. The tables that belong to jobs are in the modules below.

pub mod imports;
pub mod inputs;
pub mod job_log;
pub mod queue;
pub mod search;

use serde::{Deserialize, Serialize};
use sqlx::any::AnyRow;
use sqlx::{Row, query};
use utoipa::ToSchema;

use crate::db::columns::{json, text, to_json};
use crate::db::{Conn, Timestamp};
use crate::error::{Code, Error, Result};
use crate::name::Name;
use crate::operations::{Inputs, JobResult, JobSpec, Operation};
use crate::resource::LineageInput;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum JobState {
    Queued,
    Running,
    Succeeded,
    Failed,
    Canceled,
}

impl JobState {
    pub const ALL: [Self; 5] =
        [Self::Queued, Self::Running, Self::Succeeded, Self::Failed, Self::Canceled];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Running => "running",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Canceled => "canceled",
        }
    }

    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Queued | Self::Running)
    }
}

/// How far the current stage is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Progress {
    pub operation: Operation,
    pub stage: String,
    pub done: u64,
    pub total: u64,
    /// What `done` and `total` count, such as `bytes` or `merges`.
    pub unit: String,
    /// Null until the stage has done something.
    pub per_second: Option<f64>,
    /// The estimated time until the end of this stage.
    pub eta_seconds: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct JobRow {
    pub id: Name,
    pub state: JobState,
    pub spec: JobSpec,
    pub progress: Option<Progress>,
    pub result: JobResult,
    pub warnings: Vec<String>,
    pub error: Option<Error>,
    pub attempt: i64,
    /// Counts the attempts that have failed in a row.
    pub failures: i64,
    /// Counts the times that a user has retried it.
    pub retries: i64,
    /// Says what each input was when it was pinned.
    pub fingerprints: Vec<LineageInput>,
    /// Only the running attempt holds this token.
    pub lease: Option<String>,
    /// A running job's lease ends at this time, and a queued job may be claimed from it.
    pub due_at: Timestamp,
    pub request_digest: String,
    pub created_at: Timestamp,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
}

impl JobRow {
    /// Records the fingerprints of those `inputs` that have none yet.
    pub fn record_fingerprints(&mut self, inputs: &Inputs) {
        for ((kind, name), pin) in inputs {
            if !self.fingerprints.iter().any(|input| (&input.kind, &input.name) == (kind, name)) {
                let fingerprint = pin.fingerprint.clone();
                self.fingerprints.push(LineageInput {
                    kind: *kind,
                    name: name.clone(),
                    fingerprint,
                });
            }
        }
    }

    fn from_row(row: &AnyRow) -> Result<Self> {
        Ok(Self {
            id: text(row, "id")?,
            state: text(row, "state")?,
            spec: json(row, "spec")?,
            progress: json(row, "progress")?,
            result: json(row, "result")?,
            warnings: json(row, "warnings")?,
            error: json(row, "error")?,
            attempt: row.try_get("attempt")?,
            failures: row.try_get("failures")?,
            retries: row.try_get("retries")?,
            fingerprints: json(row, "fingerprints")?,
            lease: row.try_get("lease")?,
            due_at: Timestamp(row.try_get("due_at")?),
            request_digest: row.try_get("request_digest")?,
            created_at: Timestamp(row.try_get("created_at")?),
            started_at: row.try_get::<Option<_>, _>("started_at")?.map(Timestamp),
            finished_at: row.try_get::<Option<_>, _>("finished_at")?.map(Timestamp),
        })
    }
}

pub async fn insert(
    conn: &mut Conn,
    id: &Name,
    spec: &JobSpec,
    idempotency_key: Option<&str>,
    request_digest: &str,
) -> Result<JobRow> {
    let row = query(
        "INSERT INTO jobs (id, state, spec, result, warnings, attempt, failures, due_at, \
         idempotency_key, request_digest, created_at)
         VALUES ($1, 'queued', $2, '{}', '[]', 0, 0, 0, $3, $4, $5) RETURNING *",
    );
    let row = row
        .bind(id.as_str())
        .bind(to_json(spec))
        .bind(idempotency_key)
        .bind(request_digest)
        .bind(Timestamp::now().0);
    let job = JobRow::from_row(&row.fetch_one(&mut *conn).await?)?;
    search::index(conn, id, spec).await?;
    Ok(job)
}

/// Stores a job that was read in the same write transaction.
pub async fn update(conn: &mut Conn, job: &JobRow) -> Result<()> {
    query(
        "UPDATE jobs SET state = $2, spec = $3, progress = $4, result = $5, warnings = $6,
         error = $7, attempt = $8, failures = $9, lease = $10, due_at = $11, started_at = $12,
         finished_at = $13, retries = $14, fingerprints = $15 WHERE id = $1",
    )
    .bind(job.id.as_str())
    .bind(job.state.as_str())
    .bind(to_json(&job.spec))
    .bind(job.progress.as_ref().map(to_json))
    .bind(to_json(&job.result))
    .bind(to_json(&job.warnings))
    .bind(job.error.as_ref().map(to_json))
    .bind(job.attempt)
    .bind(job.failures)
    .bind(job.lease.as_deref())
    .bind(job.due_at.0)
    .bind(job.started_at.map(|time| time.0))
    .bind(job.finished_at.map(|time| time.0))
    .bind(job.retries)
    .bind(to_json(&job.fingerprints))
    .execute(conn)
    .await?;
    Ok(())
}

pub async fn get(conn: &mut Conn, id: &Name) -> Result<JobRow> {
    let row =
        query("SELECT * FROM jobs WHERE id = $1").bind(id.as_str()).fetch_optional(conn).await?;
    JobRow::from_row(&row.ok_or_else(|| Code::NotFound.error(format!("There is no job {id}.")))?)
}

pub async fn with_idempotency_key(conn: &mut Conn, key: &str) -> Result<Option<JobRow>> {
    let row = query("SELECT * FROM jobs WHERE idempotency_key = $1")
        .bind(key)
        .fetch_optional(conn)
        .await?;
    row.as_ref().map(JobRow::from_row).transpose()
}

pub async fn delete(conn: &mut Conn, id: &Name) -> Result<()> {
    query("DELETE FROM jobs WHERE id = $1").bind(id.as_str()).execute(conn).await?;
    Ok(())
}

pub async fn count(conn: &mut Conn, state: JobState) -> Result<u64> {
    let count = query("SELECT COUNT(*) FROM jobs WHERE state = $1").bind(state.as_str());
    Ok(count.fetch_one(conn).await?.try_get::<i64, _>(0)? as u64)
}

pub async fn exists(conn: &mut Conn, id: &Name) -> Result<bool> {
    let find = query("SELECT 1 FROM jobs WHERE id = $1").bind(id.as_str());
    Ok(find.fetch_optional(conn).await?.is_some())
}
