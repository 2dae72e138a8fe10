//! Submits the job or finds it again, and waits for it.

use anyhow::Result;
use reqwest::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::client::{Client, none_if};
use super::console::{JobProgress, Progress};
use super::plan::Plan;
use crate::db::jobs::{self, JobState};
use crate::error::{Code, Error};
use crate::name::{Kind, Name};
use crate::operations::JobResult;

/// The server holds each request for the job this long, which sets how often progress is updated.
const POLL: WaitQuery = WaitQuery { wait: 0.25 };

#[derive(Serialize)]
struct WaitQuery {
    /// Caps the wait, in seconds.
    wait: f64,
}

#[derive(Deserialize)]
pub struct Job {
    pub id: Name,
    pub state: JobState,
    progress: Option<jobs::Progress>,
    pub result: JobResult,
    pub warnings: Vec<String>,
    pub error: Option<Error>,
}

impl Job {
    /// Returns whether all that the job made is still there, and not replaced by another job's
    /// output of the same name.
    pub async fn has_its_outputs(&self, client: &Client) -> Result<bool> {
        let JobResult { clean, train, train_classifier, .. } = &self.result;
        let outputs = [
            clean.as_ref().map(|clean| (Kind::Corpus, &clean.corpus)),
            train.as_ref().map(|train| (Kind::Tokenizer, &train.tokenizer)),
            train_classifier.as_ref().map(|trained| (Kind::Model, &trained.model)),
            self.result.dataset().map(|dataset| (Kind::Dataset, dataset)),
        ];
        for (kind, name) in outputs.into_iter().flatten() {
            let made_by = client.resource(kind, name).await?.and_then(|found| found.lineage.job);
            if made_by.as_ref() != Some(&self.id) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// Cancels the jobs that interrupted runs left on our own server. One with other settings would
/// hold on to its names and the cores. [`submit`] resumes the one that has these settings.
pub async fn cancel_unfinished(client: &Client) -> Result<()> {
    let listed = client.list::<Job>(&["jobs"]).await?;
    for job in listed.iter().filter(|job| !job.state.has_ended()) {
        let cancel = || client.request(Method::POST, &["jobs", job.id.as_str(), "cancel"]);
        // The job may have ended since it was listed.
        let _ = client.json::<IgnoredAny>(cancel).await;
    }
    Ok(())
}

/// Returns the plan's job. It is the one of an earlier run if that can still be used or retried.
pub async fn submit(client: &Client, plan: &Plan) -> Result<Job> {
    let mut key = plan.key.clone();
    loop {
        let submit = || {
            client.request(Method::POST, &["jobs"]).header("idempotency-key", &key).json(&plan.spec)
        };
        let job: Job = client.json(submit).await?;
        // A key outlives what its job read and made. If some of that has gone, the next round
        // starts another job under this key.
        key = format!("{}-after-{}", plan.key, job.id);
        if job.state.has_ended() && !job.has_its_outputs(client).await? {
            continue;
        }
        if !matches!(job.state, JobState::Failed | JobState::Canceled) {
            return Ok(job);
        }
        let retry = || client.request(Method::POST, &["jobs", job.id.as_str(), "retry"]);
        if let Some(retried) = none_if(Code::UnknownInput, client.json::<Job>(retry).await)? {
            return Ok(retried);
        }
    }
}

/// Shows the job's progress until it ends, and returns it as it is then.
pub async fn wait(client: &Client, mut job: Job, progress: Progress) -> Result<Job> {
    let mut shown = JobProgress::new(progress, &job.result);
    while !job.state.has_ended() {
        let poll = || client.request(Method::GET, &["jobs", job.id.as_str()]).query(&POLL);
        job = client.json(poll).await?;
        let running = job.progress.as_ref().filter(|_| job.state == JobState::Running);
        shown.update(&job.result, running);
    }
    Ok(job)
}
