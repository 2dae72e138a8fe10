//! Adds, finds and deletes resources of any kind.

use crate::commit_point::CommitPoint;
use crate::db::jobs::JobRow;
use crate::db::resources::{Holder, Resource};
use crate::db::{self, Conn};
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
        self.jobs.check_free_disk().await?;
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
        let folders = forget(&mut transaction, kind, name).await?;
        transaction.commit().await?;
        CommitPoint::ResourceForgotten.reach();
        self.remove_folders(folders).await;
        Ok(())
    }

    /// Deletes a job that has ended, and returns it. If `with_outputs` is set, what it made is
    /// deleted in the same transaction.
    pub async fn delete_job(&self, id: &Name, with_outputs: bool) -> Result<JobRow> {
        let mut transaction = self.jobs.db.write().await?;
        let (job, mut folders) = self.jobs.forget(&mut transaction, id).await?;
        let name = job.spec.output_name(id);
        for kind in if with_outputs { job.spec.made(&job.result) } else { Vec::new() } {
            if db::resources::made_by(&mut transaction, kind, name, id).await?.is_some() {
                folders.extend(forget(&mut transaction, kind, name).await?);
            }
        }
        transaction.commit().await?;
        self.remove_folders(folders).await;
        Ok(job)
    }

    async fn remove_folders(&self, folders: Vec<String>) {
        for folder in folders {
            self.jobs.remove_folder(folder).await;
        }
    }
}

/// Deletes a resource's rows, and returns the folders to remove after the commit.
async fn forget(conn: &mut Conn, kind: Kind, name: &Name) -> Result<Vec<String>> {
    if let Holder::Job(job) = db::resources::holder(conn, kind, name).await? {
        return Err(Code::InUse
            .error(format!("Job {job} is making the {kind} `{name}`. Cancel that job instead.")));
    }
    let objects = match db::resources::get(conn, kind, name).await?.object {
        Some(object) => vec![object],
        None => db::corpus_files::objects(conn, name).await?,
    };
    // These jobs can no longer be retried, and their unfinished work has the resource's text.
    let readers = db::inputs::ended_readers(conn, kind, name).await?;
    db::inputs::check_unused(conn, kind, name).await?;
    db::resources::delete(conn, kind, name).await?;
    Ok(objects.iter().map(ObjectId::folder).chain(readers.iter().map(work_folder)).collect())
}
