//! Runs a job's remaining operations for as long as this server holds the job's lease.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Jobs, Runner, blocking, transitions, work_folder};
use crate::BUILD;
use crate::commit_point::CommitPoint;
use crate::db;
use crate::db::jobs::{JobRow, JobState, Progress};
use crate::error::{Code, Result};
use crate::operations::{Environment, Inputs, Operation, OperationOutput};
use crate::stages::{Coordinator, Monitor};
use crate::store::ObjectId;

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
            let started = Instant::now();
            monitor.log(format!("Attempt {} begins `{}`.", self.job.attempt, operation.as_str()));
            let outcome = self.supervise(operation, &monitor).await;
            let objects =
                outcome.as_ref().map(|output| output.products.objects()).unwrap_or_default();
            if outcome.is_ok() {
                let labels = [("operation", operation.as_str())];
                metrics::histogram!("corpusmill_operation_duration_seconds", &labels)
                    .record(started.elapsed());
            }
            if outcome.as_ref().is_err_and(|error| error.code == Code::DiskFull)
                && !monitor.was_refused()
            {
                self.runner.jobs.pause_queue().await;
            }
            let recorded = self.record(operation, outcome, &monitor).await;
            // An object that moved to `objects/` and got no name is left to the periodic cleanup.
            self.remove(
                objects.iter().map(|object| self.runner.jobs.store.staged(object)).collect(),
            );
            match recorded {
                Ok(true) => {}
                Ok(false) => {
                    return tracing::info!("the job was canceled, or another server took it over");
                }
                // The lease will run out, and the next attempt finds the finished tasks.
                Err(error) => {
                    return tracing::error!(error = error.detail, "could not record the operation");
                }
            }
        }
    }

    /// Names the work folder after the build, since another build might give other bytes.
    fn folder(&self, operation: Operation) -> String {
        format!("{}/{}-{BUILD}", work_folder(&self.job.id), operation.as_str())
    }

    /// Runs `operation`, renewing the lease until it returns.
    async fn supervise(
        &self,
        operation: Operation,
        monitor: &Arc<Monitor>,
    ) -> Result<OperationOutput> {
        let Runner { jobs, executor, .. } = self.runner.clone();
        let JobRow { id, spec, result, retries, .. } = self.job.clone();
        let inputs = self.inputs.clone();
        let folder = self.folder(operation);
        let shared_monitor = monitor.clone();
        let mut work = std::pin::pin!(async move {
            let environment = jobs.environment(spec.needs_embedding_model(operation));
            let environment = jobs.shutdown.run_until_cancelled(environment).await;
            let environment = environment
                .unwrap_or_else(|| Err(Code::Unavailable.error("The server is stopping.")))?;
            let environment = Environment { retries, ..environment };
            let inputs = expand(&jobs, inputs).await?;
            blocking(move || {
                let stages = Coordinator::new(&jobs.store, &*executor, &shared_monitor, folder);
                spec.run(operation, &id, result, &inputs, stages, &environment)
            })
            .await
        });
        loop {
            if let Ok(outcome) = tokio::time::timeout(HEARTBEAT, &mut work).await {
                return outcome;
            }
            if let Err(error) = self.heartbeat(operation, monitor).await {
                // Working on is harmless even if the lease has gone meanwhile.
                tracing::warn!(error = error.detail, "could not renew the lease");
            }
            if self.runner.jobs.shutdown.is_cancelled() {
                monitor.stop();
            }
        }
    }

    /// Renews the lease and stores what `monitor` has seen, or else stops the work.
    async fn heartbeat(&self, operation: Operation, monitor: &Monitor) -> Result<()> {
        let Runner { jobs, lease, .. } = &self.runner;
        let mut conn = jobs.db.connection().await?;
        if !db::queue::heartbeat(
            &mut conn,
            &self.job,
            *lease,
            progress(operation, monitor).as_ref(),
        )
        .await?
        {
            match db::jobs::get(&mut conn, &self.job.id).await {
                Ok(job) if job.state != JobState::Canceled => monitor.stop(),
                Err(error) if error.code != Code::NotFound => return Err(error),
                _ => monitor.cancel(),
            }
            return Ok(());
        }
        // Only the lease's holder writes the log outside a transaction, so no two lines get the
        // same number.
        let lines = monitor.take_log();
        if lines.is_empty() {
            Ok(())
        } else {
            db::job_log::append(&mut conn, &self.job.id, &lines).await
        }
    }

    /// Stores how the operation ended. False means that the lease was lost, and nothing was stored.
    async fn record(
        &mut self,
        operation: Operation,
        outcome: Result<OperationOutput>,
        monitor: &Monitor,
    ) -> Result<bool> {
        let jobs = self.runner.jobs.clone();
        let mut transaction = jobs.db.write().await?;
        let held =
            db::queue::heartbeat(&mut transaction, &self.job, self.runner.lease, None).await?;
        let mut finished = false;
        if held {
            db::job_log::append(&mut transaction, &self.job.id, &monitor.take_log()).await?;
            self.job.progress = progress(operation, monitor).or(self.job.progress.take());
            let was_stopped = outcome.is_err() && jobs.shutdown.is_cancelled();
            match self.advance(&mut transaction, outcome).await {
                Ok(()) => finished = true,
                Err(_) if was_stopped => {
                    transitions::hand_back(&mut transaction, &mut self.job).await?
                }
                Err(error) => {
                    transitions::lose_attempt(&mut transaction, &mut self.job, error).await?
                }
            }
        }
        // Saving the job restored its old `due_at`, and a large import may outlast a lease.
        db::queue::heartbeat(&mut transaction, &self.job, self.runner.lease, None).await?;
        jobs.commit(transaction).await?;

        if finished {
            CommitPoint::OperationRecorded.reach();
            if operation == Operation::Import {
                let jobs = jobs.clone();
                self.runner.tasks.spawn(async move { jobs.erase_deleted_files().await });
            }
            let is_last = self.job.state == JobState::Succeeded;
            self.remove(vec![if is_last {
                work_folder(&self.job.id)
            } else {
                self.folder(operation)
            }]);
        }
        Ok(held)
    }

    /// Records a finished operation wholly or not at all.
    async fn advance(
        &mut self,
        transaction: &mut db::Transaction,
        outcome: Result<OperationOutput>,
    ) -> Result<()> {
        let output = outcome?;
        let mut job = self.job.clone();
        self.runner.jobs.admit(transaction, &output.products.objects()).await?;
        let mut savepoint = db::savepoint(transaction).await?;
        let unneeded =
            transitions::advance(&mut savepoint, &mut job, &mut self.inputs, output).await?;
        savepoint.commit().await?;
        self.job = job;
        self.remove(unneeded.iter().map(ObjectId::folder).collect());
        Ok(())
    }

    /// Removes folders in the background, since nothing renews the lease between operations.
    fn remove(&self, folders: Vec<String>) {
        let jobs = self.runner.jobs.clone();
        self.runner.tasks.spawn(async move {
            for folder in folders {
                jobs.remove_folder(folder).await;
            }
        });
    }
}

/// Lists the files of each uploaded corpus among the `inputs`.
async fn expand(jobs: &Jobs, mut inputs: Inputs) -> Result<Inputs> {
    for ((_, name), pin) in inputs.iter_mut().filter(|(_, pin)| pin.snapshot.is_some()) {
        let whole =
            db::corpus_files::expand(&mut *jobs.db.connection().await?, name, pin.clone()).await?;
        // A file can be deleted only after the job has been canceled.
        *pin = whole.ok_or_else(|| {
            Code::UnknownInput.error(format!("The corpus `{name}` has lost a file."))
        })?;
    }
    Ok(inputs)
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
