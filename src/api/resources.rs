//! The handling that corpora, tokenizers, datasets and models have in common.

use axum::http::StatusCode;

use super::app::App;
use super::detach::detached;
use super::http::paging::{Page, Paging};
use crate::db;
use crate::db::resources::Resource;
use crate::error::Result;
use crate::name::{Kind, Name};

pub async fn list(app: &App, kind: Kind, paging: Paging) -> Result<Page<Resource>> {
    let limit = paging.limit()?;
    let after = paging.after::<String>()?.unwrap_or_default();
    let mut conn = app.db.connection().await?;
    let found = db::resources::list(&mut conn, kind, &after, limit + 1).await?;
    Ok(Page::of(found, limit, |resource| resource.name.clone()))
}

pub async fn delete(app: App, kind: Kind, name: Name) -> Result<StatusCode> {
    detached(async move { app.catalog.delete(kind, &name).await }).await?;
    Ok(StatusCode::NO_CONTENT)
}

/// Returns the status of an upload or import, which is 200 if it repeated an earlier one.
pub fn added_status(is_new: bool) -> StatusCode {
    if is_new { StatusCode::CREATED } else { StatusCode::OK }
}
