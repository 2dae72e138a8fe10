//! Claims jobs from the queue and runs a few at a time.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracing::Instrument;

use super::attempt::Attempt;
use super::runner::Runner;
use super::service::POLL_INTERVAL;
use super::transitions;
use crate::commit_point::CommitPoint;
use crate::db::{self, Timestamp};
use crate::error::{Code, Result};
use crate::operations::Inputs;

/// A job with at most this much text may use the spare slot, so that it never waits behind long
/// jobs.
const MAX_SHORT_JOB_BYTES: u64 = 32 << 20;

impl Runner {
    /// Runs until shutdown, and then until every running job has been handed back.
    pub async fn run(self) {
        let lanes = [(self.slots, u64::MAX), (1, MAX_SHORT_JOB_BYTES)]
            .map(|(slots, max_bytes)| (Arc::new(Semaphore::new(slots)), max_bytes));
        self.tasks.spawn(self.clone().cancel_abandoned_work());
        let mut changed = self.jobs.changed.subscribe();
        while !self.jobs.shutdown.is_cancelled() {
            if let Err(error) = self.fill_slots(&lanes).await {
                tracing::warn!(error = error.detail, "could not read the queue");
            }
            self.jobs
                .shutdown
                .run_until_cancelled(tokio::time::timeout(POLL_INTERVAL, changed.changed()))
                .await;
        }
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// Starts a job in each free slot. A lane is a set of slots, and a cap on their jobs' bytes.
    async fn fill_slots(&self, lanes: &[(Arc<Semaphore>, u64)]) -> Result<()> {
        self.reclaim().await?;
        for (slots, max_bytes) in lanes {
            while let Ok(slot) = slots.clone().try_acquire_owned() {
                match self.jobs.check_queue_runs().await {
                    Err(error) if error.code == Code::DiskFull => return Ok(()),
                    checked => checked?,
                }
                let Some(attempt) = self.claim(*max_bytes).await? else { return Ok(()) };
                let span = tracing::info_span!("job", id = %attempt.job.id);
                self.tasks.spawn(Self::run_in_slot(slot, attempt).instrument(span));
            }
        }
        Ok(())
    }

    async fn run_in_slot(slot: OwnedSemaphorePermit, attempt: Attempt) {
        let changed = attempt.runner.jobs.changed.clone();
        attempt.run().await;
        drop(slot);
        changed.send_replace(());
    }

    /// Takes back the jobs of servers that have gone silent.
    async fn reclaim(&self) -> Result<()> {
        let expired =
            db::queue::expired(&mut *self.jobs.db.connection().await?, Timestamp::now()).await?;
        if expired.is_empty() {
            return Ok(());
        }
        let mut transaction = self.jobs.db.write().await?;
        for mut job in db::queue::expired(&mut transaction, Timestamp::now()).await? {
            transitions::lose_server(&mut transaction, &mut job).await?;
        }
        self.jobs.commit(transaction).await
    }

    async fn claim(&self, max_bytes: u64) -> Result<Option<Attempt>> {
        loop {
            let mut transaction = self.jobs.db.write().await?;
            let Some(mut job) = db::queue::claim(&mut transaction, max_bytes, self.lease).await?
            else {
                return Ok(None);
            };
            let inputs = db::inputs::of(&mut transaction, &job.id).await?;
            let inputs: Inputs =
                inputs.into_iter().filter_map(|(key, pin)| Some((key, pin?))).collect();
            // A corpus that was waited for could not be checked at submission.
            let checked = job.spec.pin_inputs(&inputs);
            job.record_fingerprints(&inputs);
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
