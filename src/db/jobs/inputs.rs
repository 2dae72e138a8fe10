//! The inputs that each job has yet to read. These rows make jobs wait, and keep resources from
//! being deleted.

use sqlx::query;

use crate::db::Conn;
use crate::db::columns::{json, text, to_json};
use crate::error::{Code, Result};
use crate::name::{Kind, Name};
use crate::resource::Pin;

/// Pairs an input's kind and name with its pin, which it lacks while it is still being made.
pub type Input = ((Kind, Name), Option<Pin>);

pub async fn of(conn: &mut Conn, job: &Name) -> Result<Vec<Input>> {
    let rows = query("SELECT kind, name, pin FROM job_inputs WHERE job_id = $1")
        .bind(job.as_str())
        .fetch_all(conn)
        .await?;
    rows.iter()
        .map(|row| Ok(((text(row, "kind")?, text(row, "name")?), json(row, "pin")?)))
        .collect()
}

pub async fn replace(conn: &mut Conn, job: &Name, inputs: &[Input]) -> Result<()> {
    query("DELETE FROM job_inputs WHERE job_id = $1")
        .bind(job.as_str())
        .execute(&mut *conn)
        .await?;
    for ((kind, name), pin) in inputs {
        query(
            "INSERT INTO job_inputs (job_id, kind, name, pin, text_bytes) \
             VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(job.as_str())
        .bind(kind.as_str())
        .bind(name.as_str())
        .bind(pin.as_ref().map(to_json))
        .bind(pin.as_ref().map_or(0, |pin| pin.text_bytes as i64))
        .execute(&mut *conn)
        .await?;
    }
    Ok(())
}

/// Gives `job` an input that it waited for.
pub async fn fulfil(conn: &mut Conn, job: &Name, kind: Kind, name: &Name, pin: &Pin) -> Result<()> {
    query(
        "UPDATE job_inputs SET pin = $1, text_bytes = $2 \
         WHERE job_id = $3 AND kind = $4 AND name = $5",
    )
    .bind(to_json(pin))
    .bind(pin.text_bytes as i64)
    .bind(job.as_str())
    .bind(kind.as_str())
    .bind(name.as_str())
    .execute(conn)
    .await?;
    Ok(())
}

/// Returns the unfinished jobs that read the resource or wait for it.
pub async fn readers(conn: &mut Conn, kind: Kind, name: &Name) -> Result<Vec<Name>> {
    let rows = query(
        "SELECT id FROM jobs JOIN job_inputs ON job_id = id
         WHERE kind = $1 AND name = $2 AND state IN ('queued', 'running') ORDER BY id",
    );
    rows.bind(kind.as_str())
        .bind(name.as_str())
        .fetch_all(conn)
        .await?
        .iter()
        .map(|row| text(row, "id"))
        .collect()
}

/// Returns the failed and canceled jobs that had begun to read the resource.
pub async fn ended_readers(conn: &mut Conn, kind: Kind, name: &Name) -> Result<Vec<Name>> {
    let rows = query(
        "SELECT id FROM jobs JOIN job_inputs ON job_id = id WHERE kind = $1 AND name = $2
         AND pin IS NOT NULL AND state IN ('failed', 'canceled') AND attempt > 0",
    );
    let rows = rows.bind(kind.as_str()).bind(name.as_str()).fetch_all(conn).await?;
    rows.iter().map(|row| text(row, "id")).collect()
}

pub async fn check_unused(conn: &mut Conn, kind: Kind, name: &Name) -> Result<()> {
    let mut jobs = readers(conn, kind, name).await?;
    if kind == Kind::Corpus {
        jobs.extend(super::imports::pending(conn, name).await?);
    }
    match jobs.first() {
        Some(job) => Err(Code::InUse.error(format!(
            "Job {job} needs the {kind} `{name}`. Wait for it to end, or cancel it."
        ))),
        None => Ok(()),
    }
}
