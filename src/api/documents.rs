//! The documents of a corpus, and those that cleaning removed from it.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::download::{Binary, attachment};
use super::extract::{Path, Query};
use super::page::{PAGE_BYTES, Page, Paging};
use super::{App, resources, stream};
use crate::clean::{Ledger, LedgerFilter, Removal, Step};
use crate::corpus::{Corpus, export_jsonl, export_parquet};
use crate::error::{Code, Result};
use crate::jobs::blocking;
use crate::name::{Kind, Name};

pub fn routes() -> OpenApiRouter<App> {
    OpenApiRouter::new()
        .routes(routes!(list_documents))
        .routes(routes!(export_corpus))
        .routes(routes!(list_removed))
}

pub(super) async fn open(app: &App, name: &Name) -> Result<Corpus> {
    let resource = resources::get(app, Kind::Corpus, name).await?;
    let (store, pin) = (app.store.clone(), resource.pin(&mut *app.db.connection().await?).await?);
    blocking(move || Corpus::open(&store, &pin.objects)).await
}

#[derive(Serialize, ToSchema)]
pub(super) struct Document {
    /// Its index in the corpus, from 0.
    pub position: u64,
    /// The file's own id as a string, or else `file:line`. Ids may repeat.
    pub id: String,
    pub text: String,
    /// The record's other fields.
    #[schema(value_type = Object)]
    pub meta: Box<RawValue>,
}

/// List documents, in order.
///
/// A page ends early once it holds 16 MiB.
#[utoipa::path(get, path = "/v1/corpora/{corpus}/documents", tag = "corpora", params(("corpus" = String, Path), Paging),
    responses((status = 200, description = "A page of documents.", body = Page<Document>)))]
pub(super) async fn list_documents(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(paging): Query<Paging>,
) -> Result<Json<Page<Document>>> {
    let (limit, first) = (paging.limit()?, paging.next_position()?);
    let corpus = open(&app, &name).await?;
    blocking(move || {
        let (mut items, mut bytes, mut buffer) = (Vec::new(), 0, Vec::new());
        'page: for (start, shard) in
            corpus.shards().filter(|(start, shard)| start + shard.totals.documents > first)
        {
            for (document, position) in shard
                .read(&app.store, &mut buffer)?
                .iter()
                .zip(start..)
                .filter(|(_, at)| *at >= first)
            {
                let meta = RawValue::from_string(document.meta.into())?;
                items.push(Document {
                    position,
                    id: document.id.into(),
                    text: document.text.into(),
                    meta,
                });
                bytes += document.id.len() + document.text.len() + document.meta.len();
                if items.len() == limit || bytes >= PAGE_BYTES {
                    break 'page;
                }
            }
        }
        let more = first + (items.len() as u64) < corpus.end();
        Ok(Json(Page::new(items, more, |document| document.position)))
    })
    .await
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum ExportFormat {
    #[default]
    Jsonl,
    Parquet,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ExportQuery {
    #[param(inline)]
    format: Option<ExportFormat>,
}

/// Download a corpus.
///
/// Each record has `id`, `text`, and the metadata fields as they came. One that would collide
/// becomes `source_id` or `source_text`.
#[utoipa::path(get, path = "/v1/corpora/{corpus}/export", tag = "corpora", params(("corpus" = String, Path), ExportQuery),
    responses((status = 200, description = "The documents.", content((inline(Binary) = "application/x-ndjson"), (inline(Binary) = "application/vnd.apache.parquet")))))]
async fn export_corpus(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<ExportQuery>,
) -> Result<Response> {
    let corpus = open(&app, &name).await?;
    Ok(match query.format.unwrap_or_default() {
        ExportFormat::Jsonl => {
            let body = stream::body(app, move |store, out| export_jsonl(store, &corpus, out))?;
            attachment(&format!("{name}.jsonl"), "application/x-ndjson", body)
        }
        ExportFormat::Parquet => {
            let body = stream::body(app, move |store, out| export_parquet(store, &corpus, out))?;
            attachment(&format!("{name}.parquet"), "application/vnd.apache.parquet", body)
        }
    })
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(super) struct RemovedQuery {
    /// Only the documents with this id.
    pub id: Option<String>,
    /// Only what this step removed.
    pub step: Option<String>,
    /// Only what went for this reason.
    pub reason: Option<String>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// List the documents that cleaning removed, and why.
///
/// For an uploaded corpus the list is empty: what its files lost is in their `skipped`.
#[utoipa::path(get, path = "/v1/corpora/{corpus}/removed", tag = "corpora", params(("corpus" = String, Path), RemovedQuery),
    responses((status = 200, description = "A page of removals, in order of position.", body = Page<Removal>)))]
pub(super) async fn list_removed(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<RemovedQuery>,
) -> Result<Json<Page<Removal>>> {
    let RemovedQuery { id, step, reason, limit, cursor } = query;
    if let Some(step) = step.as_deref().filter(|step| !Step::NAMES.contains(step)) {
        return Err(Code::InvalidRequest.error(format!(
            "There is no `step` `{step}`. The steps are: {}.",
            Step::NAMES.join(", ")
        )));
    }
    let paging = Paging { limit, cursor };
    let (limit, filter) = (
        paging.limit()?,
        LedgerFilter { from_position: paging.next_position()?, id, step, reason },
    );
    let found = match resources::get(&app, Kind::Corpus, &name).await?.object {
        Some(object) => {
            blocking(move || {
                Ledger::open(&app.store, &object)?.find(&app.store, &filter, limit + 1)
            })
            .await?
        }
        None => Vec::new(),
    };
    Ok(Json(Page::of(found, limit, |removal| removal.position)))
}
