//! Finds jobs by their state, labels, inputs and outputs.

use itertools::Itertools;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, query};

use super::{JobRow, JobState};
use crate::db::columns::{json, text};
use crate::db::{Conn, Db};
use crate::error::{Code, Result};
use crate::name::Name;
use crate::operations::{JobResult, JobSpec, Labels};

/// A result can be large, and a list that does not show it should not have to parse it.
const COLUMNS_BUT_RESULT: &str = "id, state, spec, progress, '{}' AS result, warnings, error, \
    attempt, failures, retries, fingerprints, lease, due_at, request_digest, created_at, \
    started_at, finished_at";

/// A job is found if it meets every condition that is given.
#[derive(Default)]
pub struct JobFilter {
    pub state: Option<JobState>,
    /// Each is `key=value`, or a key alone for any value.
    pub labels: Vec<String>,
    pub input: Option<Name>,
    pub output: Option<Name>,
    /// The job's id, or one of its labels, inputs or outputs, holds this in any letter case.
    pub text: Option<String>,
}

impl JobFilter {
    /// Takes the labels as a query spells them.
    pub fn with_labels(labels: &[String]) -> Result<Self> {
        if labels.len() > Labels::MAX {
            let detail = format!("A job has at most {} labels. Ask for fewer.", Labels::MAX);
            return Err(Code::InvalidRequest.error(detail));
        }
        Ok(Self { labels: labels.iter().map(|it| Labels::term(it)).collect(), ..Self::default() })
    }

    /// Returns the condition in SQL, and the values for its placeholders.
    fn to_sql(&self) -> (String, Vec<String>) {
        let mut conditions = vec!["1 = 1".to_owned()];
        let mut values = Vec::new();
        let mut place = |value: &str| {
            // Postgres refuses a NUL, and no term has one.
            values.push(value.replace('\0', "\u{1}"));
            format!("${}", values.len())
        };
        conditions.extend(self.state.map(|state| format!("state = {}", place(state.as_str()))));
        let labels = self.labels.iter().map(|label| ("label", label.as_str()));
        let names = [("input", &self.input), ("output", &self.output)];
        let names = names.into_iter().filter_map(|(kind, it)| Some((kind, it.as_ref()?.as_str())));
        for (kind, term) in labels.chain(names) {
            conditions.push(format!(
                "id IN (SELECT job_id FROM job_terms WHERE kind = '{kind}' AND term = {})",
                place(term)
            ));
        }
        if let Some(text) = &self.text {
            let literal = text.replace('!', "!!").replace('%', "!%").replace('_', "!_");
            let like =
                format!("LIKE {} ESCAPE '!'", place(&format!("%{}%", literal.to_lowercase())));
            conditions.push(format!(
                "(id {like} OR id IN (SELECT job_id FROM job_terms WHERE lowercase {like}))"
            ));
        }
        (conditions.join(" AND "), values)
    }
}

async fn fetch(conn: &mut Conn, sql: String, values: Vec<String>) -> Result<Vec<JobRow>> {
    let rows = values.into_iter().fold(query(AssertSqlSafe(sql)), |rows, value| rows.bind(value));
    rows.fetch_all(conn).await?.iter().map(JobRow::from_row).collect()
}

/// Lists jobs, newest first, from the one after `after`.
pub async fn list(
    conn: &mut Conn,
    filter: &JobFilter,
    after: Option<&str>,
    limit: usize,
) -> Result<Vec<JobRow>> {
    let (condition, mut values) = filter.to_sql();
    // `~` sorts after every id.
    values.push(after.unwrap_or("~").into());
    let sql = format!(
        "SELECT * FROM jobs WHERE {condition} AND id < ${} ORDER BY id DESC LIMIT {limit}",
        values.len()
    );
    fetch(conn, sql, values).await
}

/// Lists the running jobs, then the queued ones, and then the rest, each with the newest first.
/// Their results are left out.
pub async fn list_unfinished_first(
    conn: &mut Conn,
    filter: &JobFilter,
    offset: usize,
    limit: usize,
) -> Result<Vec<JobRow>> {
    let (condition, values) = filter.to_sql();
    let order =
        "ORDER BY CASE state WHEN 'running' THEN 0 WHEN 'queued' THEN 1 ELSE 2 END, id DESC";
    let sql = format!(
        "SELECT {COLUMNS_BUT_RESULT} FROM jobs WHERE id IN (
             SELECT id FROM jobs WHERE {condition} {order} LIMIT {limit} OFFSET {offset}) {order}"
    );
    fetch(conn, sql, values).await
}

/// Records what the job can be found by.
pub(super) async fn index(conn: &mut Conn, id: &Name, spec: &JobSpec) -> Result<()> {
    let labels = spec.labels.terms().map(|label| ("label", label));
    let inputs = spec.needs(&JobResult::default(), id).into_iter().chain(spec.input_corpora());
    let imported = spec.corpus.iter().filter(|_| spec.import.is_some());
    let outputs = imported.chain([spec.output_name(id)]);
    let terms = labels
        .chain(inputs.map(|input| ("input", input.name.to_string())))
        .chain(outputs.map(|name| ("output", name.to_string())));
    for (kind, term) in terms.unique().collect_vec() {
        query("INSERT INTO job_terms (job_id, kind, term, lowercase) VALUES ($1, $2, $3, $4)")
            .bind(id.as_str())
            .bind(kind)
            .bind(&term)
            .bind(term.to_lowercase())
            .execute(&mut *conn)
            .await?;
    }
    Ok(())
}

/// Indexes the jobs of format version 1. A migration cannot, since it cannot read a spec.
pub async fn index_older_jobs(db: &Db) -> Result<()> {
    async fn unindexed(conn: &mut Conn) -> Result<Vec<AnyRow>> {
        let rows = query(
            "SELECT id, spec FROM jobs
             WHERE NOT EXISTS (SELECT 1 FROM job_terms WHERE job_id = jobs.id) LIMIT 1000",
        );
        Ok(rows.fetch_all(conn).await?)
    }
    while !unindexed(&mut *db.connection().await?).await?.is_empty() {
        let mut transaction = db.write().await?;
        // Another server may have been quicker.
        for row in unindexed(&mut transaction).await? {
            index(&mut transaction, &text(&row, "id")?, &json(&row, "spec")?).await?;
        }
        transaction.commit().await?;
    }
    Ok(())
}
