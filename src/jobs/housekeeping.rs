//! Checks that the database and the data directory belong together, and sweeps up after crashes.

use std::fs::File;
use std::time::{Duration, SystemTime};

use super::{Jobs, blocking};
use crate::corpus::erase_from_bundle;
use crate::db;
use crate::error::{Error, Result};
use crate::store::FORMAT_VERSION;

/// A server is taken for dead once its staging folder has not been touched for this many leases.
const MAX_SILENT_LEASES: u32 = 3;

impl Jobs {
    /// Pairs a new database with a new directory, and refuses any other mismatch. The sweep would
    /// empty a directory that belongs to another database.
    pub async fn check_identity(&self) -> Result<()> {
        let mut transaction = self.db.write().await?;
        match (db::identity::get(&mut transaction).await?, self.store.identity()?) {
            (Some(database), Some(directory)) if database.id == directory.id => {
                if database.format_version.min(directory.format_version) < FORMAT_VERSION {
                    self.store.upgrade_identity(directory)?;
                    db::identity::upgrade(&mut transaction).await?;
                }
                transaction.commit().await
            }
            (None, _)
                if self.store.list("objects")?.is_empty()
                    && self.store.list("jobs")?.is_empty() =>
            {
                db::identity::insert(&mut transaction, &self.store.take_identity()?).await?;
                transaction.commit().await
            }
            _ => Err(self.store.foreign_database()),
        }
    }

    /// Shows other servers that this one is alive, and sweeps, for as long as the server runs.
    pub async fn run_cleanup(self, lease: Duration) {
        let staging = self.store.path(self.store.staging());
        let heartbeat = async {
            loop {
                let staging = staging.clone();
                // Errors are ignored, since the folder need not exist.
                let _ = blocking(move || Ok(File::open(staging)?.set_modified(SystemTime::now())?))
                    .await;
                tokio::time::sleep(lease / 2).await;
            }
        };
        // On SQLite there is no other server.
        let max_silence =
            if self.db.is_sqlite() { Duration::ZERO } else { lease * MAX_SILENT_LEASES };
        let sweep = async {
            loop {
                if let Err(error) = self.sweep(max_silence).await {
                    tracing::warn!(error = error.detail, "could not sweep up");
                }
                self.erase_deleted_files().await;
                tokio::time::sleep(lease * MAX_SILENT_LEASES).await;
            }
        };
        tokio::join!(heartbeat, sweep);
    }

    /// Destroys the documents of the files that were deleted from bundles. What fails is left for
    /// the next sweep.
    pub async fn erase_deleted_files(&self) {
        let warn =
            |error: &Error| tracing::warn!(error = error.detail, "could not erase a deleted file");
        let erase = async {
            let pending = db::erasures::list(&mut *self.db.connection().await?).await?;
            for (object, file) in pending {
                let store = self.store.clone();
                let erased =
                    move || erase_from_bundle(&store, &object, &file).map(|()| (object, file));
                let erased = blocking(erased).await.inspect_err(warn);
                let Ok((object, file)) = erased else { continue };
                let mut transaction = self.db.write().await?;
                db::erasures::delete(&mut transaction, &object, &file).await?;
                transaction.commit().await?;
            }
            Result::<()>::Ok(())
        };
        erase.await.unwrap_or_else(|error| warn(&error));
    }

    /// Removes the folders that nothing refers to, and the staging folders of servers that have
    /// been silent for `max_silence`.
    async fn sweep(&self, max_silence: Duration) -> Result<()> {
        let store = self.store.clone();
        let listed = blocking(move || {
            // Our folders' names begin with a UUID. Anything else is the operator's.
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
            abandoned
                .retain(|folder| folder != store.staging() && age(folder) >= Some(max_silence));
            Ok(([list("objects")?, list("jobs")?].concat(), abandoned))
        });
        let (mut orphans, mut garbage) = listed.await?;
        let referred = db::references::folders(&mut *self.db.connection().await?).await?;
        orphans.retain(|folder| !referred.contains(folder));
        if !orphans.is_empty() {
            // An object may have been between its move and its commit. None can be while this
            // transaction is open.
            let mut transaction = self.db.write().await?;
            let referred = db::references::folders(&mut transaction).await?;
            orphans.retain(|folder| !referred.contains(folder));
            // Removing them after the transaction is safe. Only a job's own object can be referred
            // to again, and not once its job is gone.
            garbage.extend(orphans);
        }
        for folder in garbage {
            tracing::info!(folder, "sweeping up");
            self.remove_folder(folder).await;
        }
        Ok(())
    }
}
