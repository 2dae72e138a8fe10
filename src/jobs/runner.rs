//! Claims jobs from the queue and runs a few at a time.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::attempt::Attempt;
use super::{Jobs, POLL, transitions};
use crate::commit_point::CommitPoint;
use crate::db::{self, Timestamp};
use crate::error::Result;
use crate::operations::Inputs;
use crate::stages::Executor;

/// A job with at most this much text may use the spare slot, so that it never waits behind long ones.
const SHORT_JOB_BYTES: u64 = 32 << 20;

#[derive(Clone)]
pub struct Runner {
    pub jobs: Jobs,
    pub executor: Arc<dyn Executor>,
    /// How many jobs run at once, the spare slot aside.
    pub slots: usize,
    /// How long a job stays this server's without a heartbeat.
    pub lease: Duration,
    /// The attempts and their clearing up, which shutdown waits for.
    pub tasks: TaskTracker,
}

impl Runner {
    /// Runs until shutdown, and then until every running job has been handed back.
    pub async fn run(self) {
        let lanes = [(self.slots, u64::MAX), (1, SHORT_JOB_BYTES)]
            .map(|(slots, most)| (Arc::new(Semaphore::new(slots)), most));
        let mut changed = self.jobs.changed.subscribe();
        while !self.jobs.shutdown.is_cancelled() {
            if let Err(error) = self.fill(&lanes).await {
                tracing::warn!(error = error.detail, "could not read the queue");
            }
            self.jobs
                .shutdown
                .run_until_cancelled(tokio::time::timeout(POLL, changed.changed()))
                .await;
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    async fn fill(&self, lanes: &[(Arc<Semaphore>, u64)]) -> Result<()> {
        self.reclaim().await?;
        for (slots, most_bytes) in lanes {
            while let Ok(slot) = slots.clone().try_acquire_owned() {
                let Some(attempt) = self.claim(*most_bytes).await? else { return Ok(()) };
                let span = tracing::info_span!("job", id = %attempt.job.id);
                self.tasks.spawn(Self::occupy(slot, attempt).instrument(span));
            }
        }
        Ok(())
    }

    async fn occupy(slot: OwnedSemaphorePermit, attempt: Attempt) {
        let changed = attempt.runner.jobs.changed.clone();
        attempt.run().await;
        drop(slot);
        changed.send_replace(());
    }

    /// Takes back the jobs of servers that have gone silent.
    async fn reclaim(&self) -> Result<()> {
        if db::queue::expired(&mut *self.jobs.db.connection().await?, Timestamp::now())
            .await?
            .is_empty()
        {
            return Ok(());
        }
        let mut transaction = self.jobs.db.write().await?;
        for mut job in db::queue::expired(&mut transaction, Timestamp::now()).await? {
            transitions::lose_server(&mut transaction, &mut job).await?;
        }
        self.jobs.commit(transaction).await
    }

    async fn claim(&self, most_bytes: u64) -> Result<Option<Attempt>> {
        loop {
            let mut transaction = self.jobs.db.write().await?;
            let Some(mut job) = db::queue::claim(&mut transaction, most_bytes, self.lease).await?
            else {
                return Ok(None);
            };
            let inputs = db::inputs::of(&mut transaction, &job.id).await?;
            let inputs: Inputs =
                inputs.into_iter().filter_map(|(key, pin)| Some((key, pin?))).collect();
            // A corpus that was waited for could not be checked at submission.
            let checked = job.spec.pin_inputs(&inputs);
            match checked.clone() {
                Ok(()) => db::jobs::update(&mut transaction, &job).await?,
                Err(error) => transitions::lose_attempt(&mut transaction, &mut job, error).await?,
            }
            self.jobs.commit(transaction).await?;
            if checked.is_ok() {
                CommitPoint::JobClaimed.reach();
                return Ok(Some(Attempt { runner: self.clone(), job, inputs }));
            }
        }
    }
}
