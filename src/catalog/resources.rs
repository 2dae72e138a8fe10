//! Finds and deletes resources of any kind.

use crate::commit_point::CommitPoint;
use crate::db;
use crate::db::resources::{Holder, Resource};
use crate::error::{Code, Result};
use crate::jobs::{Jobs, work_folder};
use crate::name::{Kind, Name};
use crate::resource::Contents;
use crate::store::ObjectId;

#[derive(Clone)]
pub struct Catalog {
    /// Jobs publish their outputs to the same database and store, and by the same steps.
    pub(super) jobs: Jobs,
}

/// The outcome of adding something under a name.
pub struct Added<T> {
    pub item: T,
    /// It is false if the name had the same contents already, so that nothing changed.
    pub is_new: bool,
}

impl Catalog {
    pub fn new(jobs: Jobs) -> Self {
        Self { jobs }
    }

    pub async fn get(&self, kind: Kind, name: &Name) -> Result<Resource> {
        db::resources::get(&mut *self.jobs.db.connection().await?, kind, name).await
    }

    /// Returns the object and the contents of anything but an uploaded corpus.
    pub async fn contents<C: Contents>(&self, name: &Name) -> Result<(ObjectId, C)> {
        self.get(C::KIND, name).await?.contents()
    }

    /// Removes the resource from the database, and then frees its disk.
    pub async fn delete(&self, kind: Kind, name: &Name) -> Result<()> {
        let mut transaction = self.jobs.db.write().await?;
        if let Holder::Job(job) = db::resources::holder(&mut transaction, kind, name).await? {
            return Err(Code::InUse.error(format!(
                "Job {job} is making the {kind} `{name}`. Cancel that job instead."
            )));
        }
        let resource = db::resources::get(&mut transaction, kind, name).await?;
        let objects = match resource.object {
            Some(object) => vec![object],
            None => db::corpus_files::objects(&mut transaction, name).await?,
        };
        // These jobs can no longer be retried, and their unfinished work has the resource's text.
        let readers = db::inputs::ended_readers(&mut transaction, kind, name).await?;
        db::inputs::check_unused(&mut transaction, kind, name).await?;
        db::resources::delete(&mut transaction, kind, name).await?;
        transaction.commit().await?;
        CommitPoint::ResourceForgotten.reach();
        for folder in objects.iter().map(ObjectId::folder).chain(readers.iter().map(work_folder)) {
            self.jobs.remove_folder(folder).await;
        }
        Ok(())
    }
}
