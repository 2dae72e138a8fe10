//! Lists the documents that cleaning removed from a corpus, and those that it changed.

use std::time::Duration;

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use utoipa::IntoParams;

use crate::api::App;
use crate::api::http::extract::{Path, Query};
use crate::api::http::paging::{Page, Paging, cursor_for};
use crate::clean::{ChangedDocument, Entry, Ledger, LedgerSearch, Removal, Step};
use crate::error::{Code, Result};
use crate::jobs::blocking;
use crate::name::{Kind, Name};

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RemovedQuery {
    /// Only the documents with this id.
    pub id: Option<String>,
    /// Only what this step removed. The second `length` of a job is `length_2`.
    pub step: Option<String>,
    /// Only what was removed for this reason.
    pub reason: Option<String>,
    /// Only what came from this one of the job's `corpora`.
    #[param(value_type = Option<String>)]
    pub source_corpus: Option<Name>,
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
    removals(app, &name, query, Duration::MAX).await.map(Json)
}

/// Returns a page of removals, which ends early once it has taken `time`.
pub async fn removals(
    app: App,
    corpus: &Name,
    query: RemovedQuery,
    time: Duration,
) -> Result<Page<Removal>> {
    let RemovedQuery { id, step, reason, source_corpus, limit, cursor } = query;
    check_step(step.as_deref())?;
    let search = search(Paging { limit, cursor }, &[&id, &step, &reason], time)?;
    let matches = move |removal: &Removal| {
        is_wanted(&id, &removal.id)
            && is_wanted(&step, &removal.step)
            && is_wanted(&reason, &removal.reason)
            && (source_corpus.is_none() || source_corpus == removal.source_corpus)
    };
    page(app, corpus, search, matches).await
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ChangedQuery {
    /// Only the documents with this id.
    pub id: Option<String>,
    /// Only the documents that this step changed.
    pub step: Option<String>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// List the kept documents whose text cleaning changed, and the steps that did it.
///
/// The list is empty for an uploaded corpus, and for one of format version 1.
#[utoipa::path(
    get,
    path = "/v1/corpora/{corpus}/changed",
    tag = "corpora",
    params(("corpus" = String, Path), ChangedQuery),
    responses(
        (
            status = 200,
            description = "A page of changed documents, in order of position.",
            body = Page<ChangedDocument>
        )
    )
)]
pub async fn list_changed(
    State(app): State<App>,
    Path(name): Path<Name>,
    Query(query): Query<ChangedQuery>,
) -> Result<Json<Page<ChangedDocument>>> {
    changes(app, &name, query, Duration::MAX).await.map(Json)
}

/// Returns a page of changed documents, which ends early once it has taken `time`.
pub async fn changes(
    app: App,
    corpus: &Name,
    query: ChangedQuery,
    time: Duration,
) -> Result<Page<ChangedDocument>> {
    let ChangedQuery { id, step, limit, cursor } = query;
    check_step(step.as_deref())?;
    let search = search(Paging { limit, cursor }, &[&id, &step], time)?;
    let matches = move |changed: &ChangedDocument| {
        is_wanted(&id, &changed.id) && changed.steps.iter().any(|own| is_wanted(&step, own))
    };
    page(app, corpus, search, matches).await
}

fn is_wanted(wanted: &Option<String>, value: &str) -> bool {
    wanted.as_ref().is_none_or(|wanted| wanted == value)
}

fn check_step(step: Option<&str>) -> Result<()> {
    let Some(step) = step.filter(|step| !Step::is_ledger_name(step)) else { return Ok(()) };
    let detail = format!("There is no `step` `{step}`. The steps are: {}.", Step::NAMES.join(", "));
    Err(Code::InvalidRequest.error(detail))
}

fn search(paging: Paging, wanted: &[&Option<String>], time: Duration) -> Result<LedgerSearch> {
    let strings = wanted.iter().copied().flatten().cloned().collect();
    Ok(LedgerSearch { from: paging.next_position()?, strings, limit: paging.limit()?, time })
}

async fn page<E: Entry + Send + 'static>(
    app: App,
    corpus: &Name,
    search: LedgerSearch,
    matches: impl Fn(&E) -> bool + Send + 'static,
) -> Result<Page<E>> {
    let object = app.catalog.get(Kind::Corpus, corpus).await?.object;
    let (items, next) = blocking(move || {
        let Some(object) = object else { return Ok((Vec::new(), None)) };
        Ledger::<E>::open(&app.store, &object)?.search(&app.store, &search, matches)
    })
    .await?;
    Ok(Page { items, next_cursor: next.map(|position| cursor_for(position - 1)) })
}
