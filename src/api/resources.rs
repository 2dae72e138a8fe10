//! What corpora, tokenizers and datasets have in common: finding, listing and deleting.

use axum::http::StatusCode;

use super::page::{Page, Paging};
use super::{App, detached};
use crate::commit_point::CommitPoint;
use crate::db::resources::{Holder, Resource};
use crate::db::{self};
use crate::error::{Code, Result};
use crate::name::{Kind, Name};
use crate::resource::Contents;
use crate::store::ObjectId;

pub async fn get(app: &App, kind: Kind, name: &Name) -> Result<Resource> {
    db::resources::get(&mut *app.db.connection().await?, kind, name).await
}

pub async fn contents<C: Contents>(app: &App, name: &Name) -> Result<(ObjectId, C)> {
    get(app, C::KIND, name).await?.contents()
}

pub async fn list(app: &App, kind: Kind, paging: Paging) -> Result<Page<Resource>> {
    let (limit, after) = (paging.limit()?, paging.after::<String>()?.unwrap_or_default());
    let found =
        db::resources::list(&mut *app.db.connection().await?, kind, &after, limit + 1).await?;
    Ok(Page::of(found, limit, |resource| resource.name.clone()))
}

/// Forgets the resource, and then frees its disk.
pub async fn delete(app: App, kind: Kind, name: Name) -> Result<StatusCode> {
    detached(async move {
        let mut transaction = app.db.write().await?;
        if let Holder::Job(job) = db::resources::holder(&mut transaction, kind, &name).await? {
            return Err(Code::InUse.error(format!(
                "Job {job} is making the {kind} `{name}`. Cancel that job instead."
            )));
        }
        let pin =
            db::resources::get(&mut transaction, kind, &name).await?.pin(&mut transaction).await?;
        db::inputs::check_unused(&mut transaction, kind, &name).await?;
        db::resources::delete(&mut transaction, kind, &name).await?;
        transaction.commit().await?;
        CommitPoint::ResourceForgotten.reach();
        for object in pin.objects {
            app.jobs.remove_folder(object.folder()).await;
        }
        Ok(StatusCode::NO_CONTENT)
    })
    .await
}
