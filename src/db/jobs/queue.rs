//! Hands jobs to servers under leases.

use std::time::Duration;

use sqlx::{Row, query};

use super::{JobRow, Progress};
use crate::db::columns::to_json;
use crate::db::{Conn, Timestamp};
use crate::error::Result;

/// Takes the oldest queued job whose inputs all exist and have at most `max_bytes` of text.
/// An import has no size yet, and counts as large.
pub async fn claim(conn: &mut Conn, max_bytes: u64, lease: Duration) -> Result<Option<JobRow>> {
    let row = query(
        "UPDATE jobs SET state = 'running', attempt = attempt + 1, lease = $1, due_at = $2,
                         started_at = COALESCE(started_at, $3)
         WHERE id = (
             SELECT id FROM jobs WHERE state = 'queued' AND due_at <= $3 AND NOT EXISTS (
                 SELECT 1 FROM job_inputs WHERE job_id = jobs.id AND pin IS NULL)
                 AND (SELECT COALESCE(SUM(text_bytes), 0) FROM job_inputs
                      WHERE job_id = jobs.id) <= $4
                 AND ($4 = $5 OR id NOT IN (SELECT job_id FROM imports))
             ORDER BY id LIMIT 1)
         RETURNING *",
    )
    .bind(uuid::Uuid::now_v7().to_string())
    .bind(Timestamp::after(lease).0)
    .bind(Timestamp::now().0)
    .bind(i64::try_from(max_bytes).unwrap_or(i64::MAX))
    .bind(i64::MAX);
    row.fetch_optional(conn).await?.as_ref().map(JobRow::from_row).transpose()
}

/// Renews the lease that `job` holds and records its progress. False means that the lease is gone.
pub async fn heartbeat(
    conn: &mut Conn,
    job: &JobRow,
    lease: Duration,
    progress: Option<&Progress>,
) -> Result<bool> {
    let renew = query(
        "UPDATE jobs SET due_at = $3, progress = COALESCE($4, progress) \
         WHERE id = $1 AND lease = $2",
    );
    let renew = renew
        .bind(job.id.as_str())
        .bind(job.lease.as_deref())
        .bind(Timestamp::after(lease).0)
        .bind(progress.map(to_json));
    Ok(renew.execute(conn).await?.rows_affected() == 1)
}

/// Returns the running jobs whose lease ends before `time`.
pub async fn expired(conn: &mut Conn, time: Timestamp) -> Result<Vec<JobRow>> {
    let rows = query("SELECT * FROM jobs WHERE state = 'running' AND due_at < $1")
        .bind(time.0)
        .fetch_all(conn)
        .await?;
    rows.iter().map(JobRow::from_row).collect()
}

/// Ends every lease. Only a server that knows itself to be the only one may do this.
pub async fn expire_all(conn: &mut Conn) -> Result<()> {
    query("UPDATE jobs SET due_at = 0 WHERE state = 'running'").execute(conn).await?;
    Ok(())
}

/// Counts the queued jobs that were submitted before `job`.
pub async fn count_ahead(conn: &mut Conn, job: &JobRow) -> Result<u64> {
    let count = query("SELECT COUNT(*) FROM jobs WHERE state = 'queued' AND id < $1");
    Ok(count.bind(job.id.as_str()).fetch_one(conn).await?.try_get::<i64, _>(0)? as u64)
}
