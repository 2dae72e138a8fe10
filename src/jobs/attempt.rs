//! One server's turn at a job: runs its remaining operations for as long as it holds the lease.

use std::sync::Arc;
use std::time::Duration;

use super::{Runner, blocking, transitions, work_folder};
use crate::BUILD;
use crate::db;
use crate::db::jobs::{JobRow, JobState, Progress};
use crate::error::Result;
use crate::operations::{Context, Inputs, Operation, Outcome};
use crate::stages::{Coordinator, Monitor};

const HEARTBEAT: Duration = Duration::from_millis(250);

pub struct Attempt {
    pub runner: Runner,
    pub job: JobRow,
    pub inputs: Inputs,
}

impl Attempt {
    pub async fn run(mut self) {
        while self.job.state == JobState::Running {
            let operation = self.job.spec.remaining(&self.job.result)[0];
            tracing::info!(
                attempt = self.job.attempt,
                operation = operation.as_str(),
                "operation started"
            );
            let monitor = Arc::new(Monitor::default());
            let outcome = self.supervise(operation, &monitor).await;
            match self.record(operation, outcome, progress(operation, &monitor)).await {
                Ok(true) => {}
                Ok(false) => {
                    return tracing::info!("the job was canceled, or another server took it over");
                }
                // The lease will run out, and the next attempt finds the finished tasks.
                Err(error) => return tracing::error!("could not record the operation: {error}"),
            }
        }
    }

    /// Work of another build is not resumed, since it might have given other bytes.
    fn folder(&self, operation: Operation) -> String {
        format!("{}/{}-{BUILD}", work_folder(&self.job.id), operation.as_str())
    }

    /// Runs `operation`, renewing the lease until it returns.
    async fn supervise(&self, operation: Operation, monitor: &Arc<Monitor>) -> Result<Outcome> {
        let (runner, job, inputs) = (self.runner.clone(), self.job.clone(), self.inputs.clone());
        let (folder, shared_monitor) = (self.folder(operation), monitor.clone());
        let mut work = std::pin::pin!(blocking(move || {
            let stages =
                Coordinator::new(&runner.jobs.store, &*runner.executor, &shared_monitor, folder);
            operation.run(Context::new(
                &job.id,
                &job.spec,
                operation,
                job.result.clone(),
                &inputs,
                stages,
            )?)
        }));
        loop {
            if let Ok(outcome) = tokio::time::timeout(HEARTBEAT, &mut work).await {
                return outcome;
            }
            let held = self.heartbeat(progress(operation, monitor)).await.unwrap_or_else(|error| {
                // Working on is harmless even if the lease has gone meanwhile.
                tracing::warn!("could not renew the lease: {error}");
                true
            });
            if !held || self.runner.jobs.shutdown.is_cancelled() {
                monitor.stop();
            }
        }
    }

    async fn heartbeat(&self, progress: Option<Progress>) -> Result<bool> {
        db::queue::heartbeat(
            &mut *self.runner.jobs.db.read().await?,
            &self.job,
            self.runner.lease,
            progress.as_ref(),
        )
        .await
    }

    /// Stores how the operation ended. False means that the lease was lost, and nothing was stored.
    async fn record(
        &mut self,
        operation: Operation,
        outcome: Result<Outcome>,
        progress: Option<Progress>,
    ) -> Result<bool> {
        let jobs = self.runner.jobs.clone();
        let mut transaction = jobs.db.write().await?;
        if !db::queue::heartbeat(&mut transaction, &self.job, self.runner.lease, None).await? {
            drop(transaction);
            if let Ok(Outcome { made: Some(made), .. }) = outcome {
                jobs.remove_folder(made.object.folder()).await;
            }
            return Ok(false);
        }
        let job = &mut self.job;
        (job.progress, job.due_at) =
            (progress.or(job.progress.take()), db::Timestamp::after(self.runner.lease));
        let finished = outcome.is_ok();
        match outcome {
            Ok(outcome) => {
                transitions::advance(&mut transaction, job, &mut self.inputs, outcome).await?
            }
            Err(_) if jobs.shutdown.is_cancelled() => {
                transitions::hand_back(&mut transaction, job).await?
            }
            Err(error) => transitions::lose_attempt(&mut transaction, job, error).await?,
        }
        jobs.commit(transaction).await?;
        if self.job.state == JobState::Succeeded {
            jobs.remove_folder(work_folder(&self.job.id)).await;
        } else if finished {
            // In the background, since no heartbeat renews the lease between operations.
            let folder = self.folder(operation);
            tokio::spawn(async move { jobs.remove_folder(folder).await });
        }
        Ok(true)
    }
}

fn progress(operation: Operation, monitor: &Monitor) -> Option<Progress> {
    let stage = monitor.progress()?;
    let rate = (stage.done > stage.resumed)
        .then(|| (stage.done - stage.resumed) as f64 / stage.started.elapsed().as_secs_f64());
    let rounded = |value: f64| (value * 10.0).round() / 10.0;
    Some(Progress {
        operation,
        stage: stage.stage.into(),
        done: stage.done,
        total: stage.total,
        unit: stage.unit.into(),
        per_second: rate.map(rounded),
        eta_seconds: rate.map(|rate| rounded((stage.total - stage.done) as f64 / rate)),
    })
}
