//! Lists and exports the documents of a corpus, and lists those that cleaning removed from it.

use axum::Json;
use axum::extract::State;
use axum::response::Response;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use crate::api::App;
use crate::api::http::download::{Binary, attachment};
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::api::http::paging::{MAX_PAGE_BYTES, Page, Paging};
use crate::api::http::stream;
use crate::clean::{Ledger, LedgerFilter, Removal, Step};
use crate::corpus::{
    Corpus, export_jsonl, export_parquet, jsonl_export_memory, parquet_export_memory,
};
use crate::error::{Code, Result};
use crate::jobs::blocking;
use crate::name::{Kind, Name};

pub async fn open(app: &App, name: &Name) -> Result<Corpus> {
    let resource = app.catalog.get(Kind::Corpus, name).await?;
    let pin = resource.pin(&mut *app.db.connection().await?).await?;
    let store = app.store.clone();
    blocking(move || pin.open_corpus(&store)).await
}

#[derive(Serialize, ToSchema)]
pub struct Document {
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
#[utoipa::path(
    get,
    path = "/v1/corpora/{corpus}/documents",
    tag = "corpora",
    params(("corpus" = String, Path), Paging),
    responses((status = 200, description = "A page of documents.", body = Page<Document>))
)]
pub async fn list_documents(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(paging): Query<Paging>,
    memory: Memory,
) -> Result<Json<Page<Document>>> {
    let limit = paging.limit()?;
    let first = paging.next_position()?;
    let corpus = open(&app, &name).await?;
    let reservation =
        memory.reserve_briefly(page_memory(&corpus, first, limit), "The page").await?;
    blocking(move || {
        let _reservation = reservation;
        let mut items = Vec::new();
        let mut bytes = 0;
        let mut buffer = Vec::new();
        let shards =
            corpus.shards().filter(|(start, shard)| start + shard.totals.documents > first);
        'page: for (start, shard) in shards {
            let documents = shard.read(&app.store, &mut buffer)?;
            for (document, position) in documents.iter().zip(start..).filter(|(_, at)| *at >= first)
            {
                let meta = RawValue::from_string(document.meta.into())?;
                items.push(Document {
                    position,
                    id: document.id.into(),
                    text: document.text.into(),
                    meta,
                });
                bytes += document.id.len() + document.text.len() + document.meta.len();
                if items.len() == limit || bytes >= MAX_PAGE_BYTES {
                    break 'page;
                }
            }
        }
        let more = first + (items.len() as u64) < corpus.end();
        Ok(Json(Page::new(items, more, |document| document.position)))
    })
    .await
}

/// Estimates the memory for a page from the shards that it may read. Each is held as a shard, as
/// items and as JSON.
fn page_memory(corpus: &Corpus, first: u64, limit: usize) -> u64 {
    let shards = corpus.shards().filter(|(start, shard)| start + shard.totals.documents > first);
    let mut bytes = 0;
    for (start, shard) in shards {
        if start >= first.saturating_add(limit as u64) || bytes > 2 * MAX_PAGE_BYTES as u64 {
            break;
        }
        bytes += shard.blob.bytes;
    }
    4 * bytes
}

#[derive(Clone, Copy, Default, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ExportFormat {
    #[default]
    Jsonl,
    Parquet,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ExportQuery {
    #[param(inline)]
    format: Option<ExportFormat>,
}

/// Download a corpus.
///
/// Each record has `id`, `text`, and the metadata fields as they came. One that would collide
/// becomes `source_id` or `source_text`.
#[utoipa::path(
    get,
    path = "/v1/corpora/{corpus}/export",
    tag = "corpora",
    params(("corpus" = String, Path), ExportQuery),
    responses((
        status = 200,
        description = "The documents.",
        content(
            (inline(Binary) = "application/x-ndjson"),
            (inline(Binary) = "application/vnd.apache.parquet")
        )
    ))
)]
pub async fn export_corpus(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<ExportQuery>,
    memory: Memory,
) -> Result<Response> {
    let corpus = open(&app, &name).await?;
    Ok(match query.format.unwrap_or_default() {
        ExportFormat::Jsonl => {
            let bytes = jsonl_export_memory(&corpus);
            let body = stream::body(app, &memory, bytes, move |store, out| {
                export_jsonl(store, &corpus, out)
            })
            .await?;
            attachment(&format!("{name}.jsonl"), "application/x-ndjson", body)
        }
        ExportFormat::Parquet => {
            let bytes = parquet_export_memory(&corpus);
            let body = stream::body(app, &memory, bytes, move |store, out| {
                export_parquet(store, &corpus, out)
            })
            .await?;
            attachment(&format!("{name}.parquet"), "application/vnd.apache.parquet", body)
        }
    })
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RemovedQuery {
    /// Only the documents with this id.
    pub id: Option<String>,
    /// Only what this step removed. The second `length` of a job is `length_2`.
    pub step: Option<String>,
    /// Only what was removed for this reason.
    pub reason: Option<String>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// List the documents that cleaning removed, and why.
///
/// For an uploaded corpus the list is empty: what its files lost is in their `skipped`.
#[utoipa::path(
    get,
    path = "/v1/corpora/{corpus}/removed",
    tag = "corpora",
    params(("corpus" = String, Path), RemovedQuery),
    responses(
        (
            status = 200,
            description = "A page of removals, in order of position.",
            body = Page<Removal>
        )
    )
)]
pub async fn list_removed(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<RemovedQuery>,
) -> Result<Json<Page<Removal>>> {
    let RemovedQuery { id, step, reason, limit, cursor } = query;
    if let Some(step) = step.as_deref().filter(|step| !Step::is_ledger_name(step)) {
        return Err(Code::InvalidRequest.error(format!(
            "There is no `step` `{step}`. The steps are: {}.",
            Step::NAMES.join(", ")
        )));
    }
    let paging = Paging { limit, cursor };
    let limit = paging.limit()?;
    let filter = LedgerFilter { from_position: paging.next_position()?, id, step, reason };
    let found = match app.catalog.get(Kind::Corpus, &name).await?.object {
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
