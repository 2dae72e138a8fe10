//! Finds the folders of the data directory that the database refers to.

use std::collections::HashSet;

use sqlx::{Row, query};

use super::Conn;
use crate::error::Result;

/// Returns the paths of the named objects, of each job's own object, and of the work of jobs that
/// may still run. An ended job cannot run again once one of its inputs has been deleted.
pub async fn folders(conn: &mut Conn) -> Result<HashSet<String>> {
    let rows = query(
        "SELECT 'objects/' || object FROM resources WHERE object IS NOT NULL
         UNION ALL SELECT 'objects/' || object FROM corpus_files
         UNION ALL SELECT 'objects/job-' || id FROM jobs
         UNION ALL SELECT 'jobs/' || id FROM jobs WHERE state IN ('queued', 'running')
             OR (state <> 'succeeded' AND NOT EXISTS (
                 SELECT 1 FROM job_inputs WHERE job_id = jobs.id AND pin IS NOT NULL
                 AND NOT EXISTS (
                     SELECT 1 FROM resources WHERE resources.kind = job_inputs.kind
                         AND resources.name = job_inputs.name)))",
    );
    rows.fetch_all(conn).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
}
