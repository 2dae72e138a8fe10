//! Lists and exports the documents of a corpus.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::http::HeaderValue;
use axum::response::Response;
use percent_encoding::{CONTROLS, utf8_percent_encode};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};

use super::search::{DocumentPage, DocumentsQuery, PageRequest, SCAN_TIME, condition};
use crate::api::App;
use crate::api::http::download::{Binary, attachment};
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::api::http::stream;
use crate::corpus::{
    Corpus, Document, export_jsonl, export_parquet, jsonl_export_memory, parquet_export_memory,
};
use crate::error::{Error, Result};
use crate::expression::{Expression, Row};
use crate::inspect::{Search, Selection};
use crate::jobs::blocking;
use crate::name::{Kind, Name};

const WARNING_HEADER: &str = "corpusmill-warning";

pub async fn open(app: &App, name: &Name) -> Result<Corpus> {
    let resource = app.catalog.get(Kind::Corpus, name).await?;
    let pin = resource.pin(&mut *app.db.connection().await?).await?;
    let store = app.store.clone();
    blocking(move || pin.open_corpus(&store)).await
}

/// List or search documents, in order.
///
/// A page ends early once it holds 16 MiB, or once it has scanned for two seconds. So it may be
/// empty and still have a `next_cursor`.
#[utoipa::path(
    get,
    path = "/v1/corpora/{corpus}/documents",
    tag = "corpora",
    params(("corpus" = String, Path), DocumentsQuery),
    responses((status = 200, description = "A page of documents.", body = DocumentPage))
)]
pub async fn list_documents(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<DocumentsQuery>,
    memory: Memory,
) -> Result<Json<DocumentPage>> {
    documents(app, &name, query, memory, SCAN_TIME).await.map(Json)
}

/// Returns a page of documents, for which a scan may take `time`.
pub async fn documents(
    app: App,
    name: &Name,
    query: DocumentsQuery,
    memory: Memory,
    time: Duration,
) -> Result<DocumentPage> {
    let mut request = blocking(move || PageRequest::try_from(query)).await?;
    request.scan_time = time;
    let corpus = open(&app, name).await?;
    let permit = match request.is_scan() {
        true => Some(app.capacity.scans.acquire().await),
        false => None,
    };
    let reservation = memory.reserve_briefly(request.memory(&corpus), "The page").await?;
    blocking(move || {
        let _held = (permit, reservation);
        request.read(&app.store, &corpus)
    })
    .await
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
    /// Only the documents for which this SQL expression is true.
    #[serde(rename = "where")]
    condition: Option<String>,
}

/// Download a corpus.
///
/// Each record has `id`, `text`, and the metadata fields as they came. One that would collide
/// becomes `source_id` or `source_text`. If `where` names a field that seems to be missing, the
/// header `Corpusmill-Warning` says so.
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
    let condition = blocking(move || condition(query.condition)).await?;
    let corpus = open(&app, &name).await?;
    let warnings = match &condition {
        Some(condition) => probe(&app, &memory, corpus.clone(), condition.clone()).await?,
        None => Vec::new(),
    };
    let is_wanted = move |document: Document| {
        condition.as_ref().is_none_or(|condition| condition.holds(&Row::new(document)))
    };
    let mut response = match query.format.unwrap_or_default() {
        ExportFormat::Jsonl => {
            let bytes = jsonl_export_memory(&corpus);
            let body = stream::body(app, &memory, bytes, move |store, out| {
                export_jsonl(store, &corpus, &is_wanted, out)
            })
            .await?;
            attachment(&format!("{name}.jsonl"), "application/x-ndjson", body)
        }
        ExportFormat::Parquet => {
            let bytes = parquet_export_memory(&corpus);
            let body = stream::body(app, &memory, bytes, move |store, out| {
                export_parquet(store, &corpus, &is_wanted, out)
            })
            .await?;
            attachment(&format!("{name}.parquet"), "application/vnd.apache.parquet", body)
        }
    };
    for warning in warnings {
        let value = HeaderValue::try_from(utf8_percent_encode(&warning, CONTROLS).to_string());
        response.headers_mut().append(WARNING_HEADER, value.map_err(Error::internal)?);
    }
    Ok(response)
}

/// Returns warnings about the fields of `condition` that the start of the corpus lacks. They go in
/// a header, so they must be known before the body begins.
async fn probe(
    app: &App,
    memory: &Memory,
    corpus: Corpus,
    condition: Expression,
) -> Result<Vec<String>> {
    let permit = app.capacity.scans.acquire().await;
    let reservation =
        memory.reserve_briefly(2 * corpus.largest_shard_bytes(), "The download").await?;
    let store = app.store.clone();
    blocking(move || {
        let _held = (permit, reservation);
        let selection = Selection { condition: Some(condition), ..Selection::default() };
        let mut search = Search::new(&store, &corpus, &selection, 0, SCAN_TIME);
        search.look_for_fields()?;
        Ok(search.warnings())
    })
    .await
}
