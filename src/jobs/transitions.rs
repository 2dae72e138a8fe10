//! Changes a job's state. Each change runs inside the write transaction that read the job.

use std::collections::HashSet;
use std::time::Duration;

use super::files::check_same_file;
use crate::db::jobs::{JobRow, JobState};
use crate::db::{self, Conn, Timestamp};
use crate::error::{Code, Error, Result};
use crate::name::Kind;
use crate::operations::{Inputs, OperationOutput};
use crate::resource::CorpusFile;
use crate::store::ObjectId;

/// A job fails once this many attempts in a row have failed.
const MAX_FAILURES: i64 = 3;
/// A server's death is seldom the job's fault, so it ends only a job that has been started this
/// many times.
const MAX_ATTEMPTS: i64 = 100;

/// Records a finished operation, and makes its output visible. Returns the objects that turned
/// out not to be needed. After an error the transaction must be rolled back.
pub async fn advance(
    conn: &mut Conn,
    job: &mut JobRow,
    inputs: &mut Inputs,
    OperationOutput { result, products }: OperationOutput,
) -> Result<Vec<ObjectId>> {
    let mut unneeded = Vec::new();
    if !products.imported.is_empty() {
        unneeded = add_imported(conn, job, inputs, products.imported).await?;
    }
    if let Some(made) = products.made {
        db::resources::publish(conn, &made).await?;
        for waiter in db::inputs::readers(conn, made.kind, &made.name).await? {
            db::inputs::fulfil(conn, &waiter, made.kind, &made.name, &made.pin).await?;
        }
        inputs.insert((made.kind, made.name), made.pin);
    }
    for metrics in &products.metrics {
        db::metrics::append(conn, metrics).await?;
    }
    job.result = result;
    job.failures = 0;
    job.warnings.extend(products.warnings);

    let needed =
        job.spec.needs(&job.result, &job.id).into_iter().map(|input| (input.kind, input.name));
    let needed: Vec<_> = needed.map(|key| (key.clone(), inputs.get(&key).cloned())).collect();
    db::inputs::replace(conn, &job.id, &needed).await?;
    if job.spec.remaining(&job.result).is_empty() {
        end(conn, job, JobState::Succeeded, None).await?;
    } else {
        db::jobs::update(conn, job).await?;
    }
    Ok(unneeded)
}

/// Adds the files that the corpus lacks, and pins it for this job and those that waited.
async fn add_imported(
    conn: &mut Conn,
    job: &mut JobRow,
    inputs: &mut Inputs,
    files: Vec<CorpusFile>,
) -> Result<Vec<ObjectId>> {
    let corpus = job.spec.corpus()?.clone();
    let names: Vec<_> = files.iter().map(|file| file.name.as_str()).collect();
    let existing = db::corpus_files::find_all(conn, &corpus, &names).await?;
    let (repeated, new): (Vec<_>, Vec<_>) =
        files.into_iter().partition(|file| existing.contains_key(&file.name));
    let needed: HashSet<_> = new.iter().map(|file| &file.object).collect();
    let mut unneeded = HashSet::new();
    for file in repeated {
        check_same_file(&existing[&file.name], &file.report.sha256, &file.report.options)?;
        if needed.contains(&file.object) {
            db::erasures::insert(conn, &file.object, &file.name).await?;
        } else {
            unneeded.insert(file.object);
        }
    }
    db::corpus_files::insert(conn, &corpus, &new).await?;
    let pin = db::resources::get(conn, Kind::Corpus, &corpus).await?.pin_for_job(conn).await?;
    inputs.insert((Kind::Corpus, corpus.clone()), pin.clone());
    job.spec.pin_inputs(inputs)?;
    job.record_fingerprints(inputs);
    for waiter in db::imports::end(conn, &job.id).await? {
        if !db::imports::is_waiting(conn, &waiter, &corpus).await? {
            db::inputs::fulfil(conn, &waiter, Kind::Corpus, &corpus, &pin).await?;
        }
    }
    Ok(unneeded.into_iter().collect())
}

/// Queues the job again if `error` may be temporary and attempts are left, or else fails it.
pub async fn lose_attempt(conn: &mut Conn, job: &mut JobRow, error: Error) -> Result<()> {
    tracing::warn!(
        job = %job.id,
        attempt = job.attempt,
        code = error.code.name(),
        error = error.detail,
        "attempt failed"
    );
    db::job_log::append(conn, &job.id, &[format!("Attempt {} failed: {error}", job.attempt)])
        .await?;
    job.failures += 1;
    // A full disk and a missing model need the operator, so another attempt would not help.
    if !error.code.retryable()
        || matches!(error.code, Code::DiskFull | Code::ModelUnavailable)
        || job.failures >= MAX_FAILURES
    {
        return end(conn, job, JobState::Failed, Some(error)).await;
    }
    requeue(conn, job, Duration::from_secs(job.failures as u64 - 1)).await
}

/// Queues a job whose server went silent.
pub async fn lose_server(conn: &mut Conn, job: &mut JobRow) -> Result<()> {
    tracing::warn!(job = %job.id, attempt = job.attempt, "the job's server is gone");
    let line = format!("The server of attempt {} went silent.", job.attempt);
    db::job_log::append(conn, &job.id, &[line]).await?;
    if job.attempt < MAX_ATTEMPTS {
        return requeue(conn, job, Duration::ZERO).await;
    }
    let error = Code::WorkerLost
        .error("The server that ran the job stopped. Retry the job, and it resumes.");
    end(conn, job, JobState::Failed, Some(error)).await
}

/// Queues the job again as if this attempt had never begun.
pub async fn hand_back(conn: &mut Conn, job: &mut JobRow) -> Result<()> {
    job.attempt -= 1;
    requeue(conn, job, Duration::ZERO).await
}

async fn requeue(conn: &mut Conn, job: &mut JobRow, delay: Duration) -> Result<()> {
    job.state = JobState::Queued;
    job.lease = None;
    job.due_at = Timestamp::after(delay);
    db::jobs::update(conn, job).await
}

/// Ends the job and frees the names that it still held. Jobs that waited for those fail too.
pub async fn end(
    conn: &mut Conn,
    job: &mut JobRow,
    state: JobState,
    error: Option<Error>,
) -> Result<()> {
    close(conn, job, state, error).await?;
    let mut ended = vec![job.id.clone()];
    while let Some(producer) = ended.pop() {
        let waited_for_import = db::imports::end(conn, &producer).await?.into_iter();
        let mut waiters: Vec<_> =
            waited_for_import.map(|id| (id, "importing its files".to_owned())).collect();
        for (kind, name) in db::resources::release(conn, &producer).await? {
            let readers = db::inputs::readers(conn, kind, &name).await?.into_iter();
            waiters.extend(readers.map(|id| (id, format!("making the {kind} `{name}`"))));
        }
        for (id, undone) in waiters {
            let mut waiter = db::jobs::get(conn, &id).await?;
            if !waiter.state.has_ended() {
                let detail = format!(
                    "Job {producer} ended without {undone}. Retry that job, and then this one."
                );
                let error = Code::DependencyFailed.error(detail);
                close(conn, &mut waiter, JobState::Failed, Some(error)).await?;
                ended.push(id);
            }
        }
    }
    Ok(())
}

async fn close(
    conn: &mut Conn,
    job: &mut JobRow,
    state: JobState,
    error: Option<Error>,
) -> Result<()> {
    tracing::info!(job = %job.id, state = state.as_str(), "job ended");
    metrics::histogram!("corpusmill_job_duration_seconds", "state" => state.as_str())
        .record(job.created_at.elapsed());
    job.state = state;
    job.error = error;
    job.lease = None;
    job.finished_at = Some(Timestamp::now());
    db::jobs::update(conn, job).await
}
