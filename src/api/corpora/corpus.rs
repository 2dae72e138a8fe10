//! Lists, describes and deletes corpora.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use crate::api::http::extract::{Path, Query};
use crate::api::http::paging::{Page, Paging};
use crate::api::{App, resources};
use crate::db::Timestamp;
use crate::db::resources::Resource;
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::resource::{Lineage, Pin};

/// Documents under a name, as they were uploaded or cleaned.
#[derive(Serialize, ToSchema)]
pub struct Corpus {
    pub name: Name,
    pub documents: u64,
    pub text_bytes: u64,
    /// A digest of the documents and their order, however they were filed or compressed.
    pub fingerprint: String,
    /// How many files were uploaded to it. A corpus that a job made has none.
    pub files: usize,
    pub lineage: Lineage,
    pub created_at: Timestamp,
}

impl Corpus {
    async fn new(app: &App, resource: Resource) -> Result<Self> {
        let Pin { snapshot, fingerprint, documents, text_bytes, .. } =
            resource.compact_pin(&mut *app.db.connection().await?).await?;
        let Resource { name, lineage, created_at, .. } = resource;

        Ok(Self {
            name,
            documents,
            text_bytes,
            fingerprint,
            files: snapshot.map_or(0, |snapshot| snapshot.files),
            lineage,
            created_at,
        })
    }
}

/// List corpora, by name.
#[utoipa::path(
    get,
    path = "/v1/corpora",
    tag = "corpora",
    params(Paging),
    responses((status = 200, description = "A page of corpora.", body = Page<Corpus>))
)]
pub async fn list_corpora(
    State(app): State<App>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Corpus>>> {
    let Page { items: found, next_cursor } = resources::list(&app, Kind::Corpus, paging).await?;
    let mut items = Vec::new();
    for resource in found {
        items.push(Corpus::new(&app, resource).await?);
    }
    Ok(Json(Page { items, next_cursor }))
}

/// Describe a corpus.
#[utoipa::path(
    get,
    path = "/v1/corpora/{corpus}",
    tag = "corpora",
    params(("corpus" = String, Path)),
    responses((status = 200, description = "The corpus.", body = Corpus))
)]
pub async fn get_corpus(State(app): State<App>, Path(name): Path<Name>) -> Result<Json<Corpus>> {
    Corpus::new(&app, app.catalog.get(Kind::Corpus, &name).await?).await.map(Json)
}

/// Delete a corpus.
///
/// What was made from it stays. It is a 409 while an unfinished job needs it.
#[utoipa::path(
    delete,
    path = "/v1/corpora/{corpus}",
    tag = "corpora",
    params(("corpus" = String, Path)),
    responses((status = 204, description = "It is gone, and its disk is free."))
)]
pub async fn delete_corpus(State(app): State<App>, Path(name): Path<Name>) -> Result<StatusCode> {
    resources::delete(app, Kind::Corpus, name).await
}
