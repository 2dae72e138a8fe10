//! Adds, finds and deletes resources of any kind.

use crate::commit_point::CommitPoint;
use crate::db;
use crate::db::resources::{Holder, Resource};
use crate::error::{Code, Result};
use crate::jobs::{Jobs, work_folder};
use crate::name::{Kind, Name};
use crate::resource::{Contents, NewResource};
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

    /// Gives a staged object its name, unless the name has a resource that `is_same`.
    pub(super) async fn add(
        &self,
        new: &NewResource,
        is_same: impl FnOnce(&Resource) -> Result<bool>,
    ) -> Result<Added<Resource>> {
        let added = self.record(new, is_same).await;
        self.jobs.discard(&new.object).await;
        added
    }

    async fn record(
        &self,
        new: &NewResource,
        is_same: impl FnOnce(&Resource) -> Result<bool>,
    ) -> Result<Added<Resource>> {
        self.jobs.check_room().await?;
        let mut transaction = self.jobs.db.write().await?;
        let holder = db::resources::holder(&mut transaction, new.kind, &new.name).await?;
        if let Holder::Resource(existing) = holder
            && is_same(&existing)?
        {
            return Ok(Added { item: *existing, is_new: false });
        }
        db::resources::check_free(&mut transaction, new.kind, &new.name).await?;
        self.jobs.admit(&mut transaction, std::slice::from_ref(&new.object)).await?;
        db::resources::publish(&mut transaction, new).await?;
        let stored = db::resources::get(&mut transaction, new.kind, &new.name).await?;
        transaction.commit().await?;
        Ok(Added { item: stored, is_new: true })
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
