//! Checks that the database and the data directory belong together, and sweeps up after crashes.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::{Jobs, blocking};
use crate::db;
use crate::error::{Code, Result};

/// A server whose staging folder has not been touched for this many leases is taken for dead.
const SILENT_LEASES: u32 = 3;

impl Jobs {
    /// Pairs a new database with a new directory, and refuses any other mismatch: the sweep would empty a directory that is not its database's.
    pub async fn check_identity(&self) -> Result<()> {
        let mut transaction = self.db.write().await?;
        match (db::identity::get(&mut transaction).await?, self.store.identity()?) {
            (Some(database), Some(directory)) if database.id == directory.id => Ok(()),
            (None, _) if self.store.list("objects")?.is_empty() && self.store.list("jobs")?.is_empty() => {
                db::identity::insert(&mut transaction, &self.store.take_identity()?).await?;
                transaction.commit().await
            }
            _ => Err(Code::InvalidRequest.error(format!(
                "The database and the data directory {} do not belong together. Check `--database-url` and `--data-dir`.",
                self.store.root().display()
            ))),
        }
    }

    /// Runs for as long as the server does.
    pub async fn keep_house(self, lease: Duration) {
        let staging = self.store.path(self.store.staging());
        let show_life = async {
            loop {
                let staging = staging.clone();
                // Neither the folder nor SQLite's log need be there.
                let _ = blocking(move || Ok(File::open(staging)?.set_modified(SystemTime::now())?))
                    .await;
                let _ = self.db.reserve_disk().await;
                tokio::time::sleep(lease / 2).await;
            }
        };
        // On SQLite there is no other server.
        let silence = if self.db.is_sqlite() { Duration::ZERO } else { lease * SILENT_LEASES };
        let sweep = async {
            loop {
                if let Err(error) = self.sweep(silence).await {
                    tracing::warn!(error = error.detail, "could not sweep up");
                }
                tokio::time::sleep(lease * SILENT_LEASES).await;
            }
        };
        tokio::join!(show_life, sweep);
    }

    /// Removes the folders that nothing refers to, and the staging folders of servers that have been silent.
    async fn sweep(&self, silence: Duration) -> Result<()> {
        let store = self.store.clone();
        let listed = blocking(move || {
            // All of ours begin with a UUID. Whatever else is there is the operator's.
            let is_ours = |name: &String| {
                name.trim_start_matches("job-")
                    .split('.')
                    .next()
                    .is_some_and(|id| uuid::Uuid::try_parse(id).is_ok())
            };
            let list = |folder: &str| -> Result<Vec<_>> {
                Ok(store
                    .list(folder)?
                    .into_iter()
                    .filter(is_ours)
                    .map(|name| format!("{folder}/{name}"))
                    .collect())
            };
            let age =
                |folder: &str| store.path(folder).metadata().ok()?.modified().ok()?.elapsed().ok();
            let mut abandoned = list("staging")?;
            abandoned.retain(|folder| folder != store.staging() && age(folder) >= Some(silence));
            Ok(([list("objects")?, list("jobs")?].concat(), abandoned))
        });
        let (mut orphans, mut doomed) = listed.await?;
        let referred = db::references::folders(&mut *self.db.connection().await?).await?;
        orphans.retain(|folder| !referred.contains(folder));
        if !orphans.is_empty() {
            // An object may have been between its move and its commit. None is while this transaction is open.
            let mut transaction = self.db.write().await?;
            let referred = db::references::folders(&mut transaction).await?;
            orphans.retain(|folder| !referred.contains(folder));
            // A job's own object is the only one that can come back, and not once its job is gone.
            doomed.extend(orphans);
        }
        for folder in doomed {
            tracing::info!(folder, "sweeping up");
            self.remove_folder(folder).await;
        }
        Ok(())
    }
}
