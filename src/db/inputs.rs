//! What each job has yet to read. These rows make jobs wait, and keep resources from being deleted.

use sqlx::query;

use super::{Conn, json, to_json, word};
use crate::error::{Code, Result};
use crate::name::{Kind, Name};
use crate::resource::{NewResource, Pin};

/// An input, with its pin unless it is still being made.
pub type Input = ((Kind, Name), Option<Pin>);

pub async fn of(conn: &mut Conn, job: &Name) -> Result<Vec<Input>> {
    let rows = query("SELECT kind, name, pin FROM job_inputs WHERE job_id = $1")
        .bind(job.as_str())
        .fetch_all(conn)
        .await?;
    rows.iter()
        .map(|row| Ok(((word(row, "kind")?, word(row, "name")?), json(row, "pin")?)))
        .collect()
}

pub async fn replace(conn: &mut Conn, job: &Name, inputs: &[Input]) -> Result<()> {
    query("DELETE FROM job_inputs WHERE job_id = $1")
        .bind(job.as_str())
        .execute(&mut *conn)
        .await?;
    for ((kind, name), pin) in inputs {
        query("INSERT INTO job_inputs (job_id, kind, name, pin, text_bytes) VALUES ($1, $2, $3, $4, $5)")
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

/// Gives `resource` to the jobs that wait for it.
pub async fn fulfil(conn: &mut Conn, resource: &NewResource) -> Result<()> {
    query(
        "UPDATE job_inputs SET pin = $1, text_bytes = $2
         WHERE kind = $3 AND name = $4 AND pin IS NULL AND job_id IN (SELECT id FROM jobs WHERE state = 'queued')",
    )
    .bind(to_json(&resource.pin))
    .bind(resource.pin.text_bytes as i64)
    .bind(resource.kind.as_str())
    .bind(resource.name.as_str())
    .execute(conn)
    .await?;
    Ok(())
}

/// The unfinished jobs that read the resource or wait for it.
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
        .map(|row| word(row, "id"))
        .collect()
}

pub async fn check_unused(conn: &mut Conn, kind: Kind, name: &Name) -> Result<()> {
    match readers(conn, kind, name).await?.first() {
        Some(job) => Err(Code::InUse.error(format!(
            "Job {job} needs the {kind} `{name}`. Wait for it to end, or cancel it."
        ))),
        None => Ok(()),
    }
}
