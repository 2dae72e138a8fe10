//! Submits the job or finds it again, and waits for it.

use anyhow::Result;
use reqwest::Method;
use serde::Deserialize;
use serde_json::Value;

use super::client::Client;
use super::plan::Plan;
use super::progress::Progress;
use crate::db::jobs::{self, JobState};
use crate::error::Error;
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
        let job: Job = client
            .json(|| {
                client
                    .request(Method::POST, &["jobs"])
                    .header("idempotency-key", &self.key)
                    .json(&self.spec)
            })
            .await?;
        match job.state {
            JobState::Failed | JobState::Canceled => {
                client.json(|| client.request(Method::POST, &["jobs", &job.id, "retry"])).await
            }
            _ => Ok(job),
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
