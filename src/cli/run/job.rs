//! Submits the job or finds it again, and waits for it.

use anyhow::Result;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::client::{Client, unless};
use super::plan::Plan;
use super::progress::Progress;
use crate::db::jobs::{self, JobState};
use crate::error::{Code, Error};
use crate::name::Kind;
use crate::operations::JobResult;

#[derive(Deserialize)]
pub struct Job {
    pub id: String,
    pub state: JobState,
    progress: Option<jobs::Progress>,
    pub spec: Value,
    pub result: JobResult,
    pub warnings: Vec<String>,
    pub error: Option<Error>,
}

impl Job {
    /// Whether what it made is all still there, and not another job's under the same name.
    pub async fn has_its_outputs(&self, client: &Client) -> Result<bool> {
        let JobResult { clean, train, pack, .. } = &self.result;
        let made = [
            clean.as_ref().map(|clean| (Kind::Corpus, &clean.corpus)),
            train.as_ref().map(|train| (Kind::Tokenizer, &train.tokenizer)),
            pack.as_ref().map(|pack| (Kind::Dataset, &pack.dataset)),
        ];
        for (kind, name) in made.into_iter().flatten() {
            let found = client.resource(kind, name.as_str()).await?;
            if found.is_none_or(|found| found["lineage"]["job"] != self.id) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl Plan {
    pub(super) async fn submit(&self, client: &Client) -> Result<Job> {
        if self.is_own_server {
            // A run with other settings may have been interrupted here, and would hold its names and the cores.
            let mut others = Vec::new();
            let note = |job: Value| {
                others.extend(
                    job["id"].as_str().filter(|_| job["finished_at"].is_null()).map(String::from),
                );
                Ok(())
            };
            client.each(&["jobs"], note).await?;
            for id in others {
                // It may have ended since.
                let _ = client
                    .json::<Value>(|| client.request(Method::POST, &["jobs", &id, "cancel"]))
                    .await;
            }
        }
        let mut key = self.key.clone();
        loop {
            let submit = || {
                client
                    .request(Method::POST, &["jobs"])
                    .header("idempotency-key", &key)
                    .json(&self.spec)
            };
            let job: Job = client.json(submit).await?;
            // The key outlives what its job read and made. If some of that has gone, another job must start over.
            key = format!("{}-after-{}", self.key, job.id);
            if job.state.has_ended() && !job.has_its_outputs(client).await? {
                continue;
            } else if !matches!(job.state, JobState::Failed | JobState::Canceled) {
                return Ok(job);
            }
            let retried =
                client.json(|| client.request(Method::POST, &["jobs", &job.id, "retry"])).await;
            if let Some(job) = unless(Code::UnknownInput, retried)? {
                return Ok(job);
            }
        }
    }

    pub(super) async fn wait(&self, client: &Client, mut job: Job, quiet: bool) -> Result<Job> {
        let mut shown: Option<Progress> = None;
        while !job.state.has_ended() {
            if let Some(now) = job.progress.as_ref().filter(|_| job.state == JobState::Running) {
                let name = format!("{}: {}", now.operation.as_str(), now.stage);
                shown.take_if(|shown| shown.name != name || shown.total() != now.total);
                shown
                    .get_or_insert_with(|| {
                        Progress::begin(name, now.done, now.total, &now.unit, quiet)
                    })
                    .set(now.done);
            }
            job = client
                .json(|| client.request(Method::GET, &["jobs", &job.id]).query(&[("wait", "0.25")]))
                .await?;
        }
        Ok(job)
    }
}
