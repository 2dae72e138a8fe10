//! The log lines of each job's attempts and workers.

use serde::Serialize;
use sqlx::any::AnyRow;
use sqlx::{Row, query};
use utoipa::ToSchema;

use crate::db::{Conn, Timestamp};
use crate::error::Result;
use crate::name::Name;

/// Caps a job's log. The oldest lines are dropped.
pub const MAX_LOG_LINES: i64 = 10_000;

#[derive(Serialize, ToSchema)]
pub struct LogLine {
    /// The line's number, from 1.
    pub number: i64,
    pub message: String,
    pub created_at: Timestamp,
}

/// Adds lines to the job's log, unless the job has been deleted.
pub async fn append(conn: &mut Conn, job: &Name, lines: &[String]) -> Result<()> {
    for line in lines {
        let insert = query(
            "INSERT INTO job_log (job_id, number, message, created_at)
             SELECT id, (SELECT COALESCE(MAX(number), 0) + 1 FROM job_log WHERE job_id = $1), $2, $3
             FROM jobs WHERE id = $1",
        );
        insert
            .bind(job.as_str())
            .bind(line.replace('\0', ""))
            .bind(Timestamp::now().0)
            .execute(&mut *conn)
            .await?;
    }
    let trim = query(
        "DELETE FROM job_log WHERE job_id = $1 \
         AND number <= (SELECT MAX(number) FROM job_log WHERE job_id = $1) - $2",
    );
    trim.bind(job.as_str()).bind(MAX_LOG_LINES).execute(conn).await?;
    Ok(())
}

/// Lists lines, oldest first, from the one after `after`.
pub async fn list(conn: &mut Conn, job: &Name, after: i64, limit: usize) -> Result<Vec<LogLine>> {
    let rows = query(
        "SELECT number, message, created_at FROM job_log WHERE job_id = $1 AND number > $2 \
         ORDER BY number LIMIT $3",
    );
    let line = |row: &AnyRow| {
        Ok(LogLine {
            number: row.try_get(0)?,
            message: row.try_get(1)?,
            created_at: Timestamp(row.try_get(2)?),
        })
    };
    rows.bind(job.as_str())
        .bind(after)
        .bind(limit as i64)
        .fetch_all(conn)
        .await?
        .iter()
        .map(line)
        .collect()
}

/// Returns the number of the last line, or 0 if there is none.
pub async fn last_number(conn: &mut Conn, job: &Name) -> Result<i64> {
    let last = query("SELECT COALESCE(MAX(number), 0) FROM job_log WHERE job_id = $1");
    Ok(last.bind(job.as_str()).fetch_one(conn).await?.try_get(0)?)
}
