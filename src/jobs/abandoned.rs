//! Stops the workers on other machines whose job has ended while no server was following them.

use std::time::Duration;

use super::{Runner, blocking};
use crate::db;
use crate::error::{Code, Result};
use crate::name::Name;

const CHECK_INTERVAL: Duration = Duration::from_secs(2);

impl Runner {
    /// Runs until shutdown.
    pub(super) async fn cancel_abandoned_work(self) {
        let check_for_ever = async {
            loop {
                if let Err(error) = self.cancel_work_of_ended_jobs().await {
                    tracing::warn!(error = error.detail, "could not cancel abandoned work");
                }
                tokio::time::sleep(CHECK_INTERVAL).await;
            }
        };
        self.jobs.shutdown.run_until_cancelled(check_for_ever).await;
    }

    async fn cancel_work_of_ended_jobs(&self) -> Result<()> {
        let Self { jobs, executor, .. } = self.clone();
        for folder in blocking(move || executor.remote_stages(&jobs.store)).await? {
            // A stage's folder lies in its job's.
            let job = Name::try_from(folder.split('/').nth(1).unwrap_or_default().to_owned())?;
            match db::jobs::get(&mut *self.jobs.db.connection().await?, &job).await {
                Ok(job) if !job.state.has_ended() => continue,
                Err(error) if error.code != Code::NotFound => return Err(error),
                _ => {}
            }
            let Self { jobs, executor, .. } = self.clone();
            blocking(move || executor.cancel(&jobs.store, &folder)).await?;
        }
        Ok(())
    }
}
