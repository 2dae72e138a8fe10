//! The imports that have not finished, and the jobs that wait for them.

use sqlx::query;

use crate::db::Conn;
use crate::db::columns::text;
use crate::error::Result;
use crate::name::Name;

pub async fn begin(conn: &mut Conn, job: &Name, corpus: &Name) -> Result<()> {
    query("INSERT INTO imports (job_id, corpus) VALUES ($1, $2)")
        .bind(job.as_str())
        .bind(corpus.as_str())
        .execute(conn)
        .await?;
    Ok(())
}

/// Returns the jobs that have yet to add files to `corpus`.
pub async fn pending(conn: &mut Conn, corpus: &Name) -> Result<Vec<Name>> {
    let rows = query("SELECT job_id FROM imports WHERE corpus = $1 ORDER BY job_id")
        .bind(corpus.as_str())
        .fetch_all(conn)
        .await?;
    rows.iter().map(|row| text(row, "job_id")).collect()
}

/// Makes `job` wait for the imports into `corpus` that are pending now. Later ones do not
/// hold it up.
pub async fn wait(conn: &mut Conn, job: &Name, corpus: &Name) -> Result<()> {
    let insert = query(
        "INSERT INTO import_waits (job_id, importer) \
         SELECT $1, job_id FROM imports WHERE corpus = $2",
    );
    insert.bind(job.as_str()).bind(corpus.as_str()).execute(conn).await?;
    Ok(())
}

/// Returns whether `job` waits for an import into `corpus`.
pub async fn is_waiting(conn: &mut Conn, job: &Name, corpus: &Name) -> Result<bool> {
    let find = query(
        "SELECT importer FROM import_waits JOIN imports ON imports.job_id = importer \
         WHERE import_waits.job_id = $1 AND corpus = $2 LIMIT 1",
    );
    Ok(find.bind(job.as_str()).bind(corpus.as_str()).fetch_optional(conn).await?.is_some())
}

/// Forgets that `job` imports or waits, and returns the jobs that waited for it.
pub async fn end(conn: &mut Conn, job: &Name) -> Result<Vec<Name>> {
    query("DELETE FROM imports WHERE job_id = $1").bind(job.as_str()).execute(&mut *conn).await?;
    query("DELETE FROM import_waits WHERE job_id = $1")
        .bind(job.as_str())
        .execute(&mut *conn)
        .await?;
    let rows = query("DELETE FROM import_waits WHERE importer = $1 RETURNING job_id")
        .bind(job.as_str())
        .fetch_all(conn)
        .await?;
    rows.iter().map(|row| text(row, "job_id")).collect()
}
