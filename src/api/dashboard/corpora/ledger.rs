//! Lists what cleaning removed from a corpus, and what it changed.

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};

use super::find::{self, List};
use super::inputs::own_inputs;
use super::{corpus_page, describe};
use crate::api::App;
use crate::api::corpora::corpus::Corpus;
use crate::api::corpora::ledger::{ChangedQuery, RemovedQuery, changes, removals};
use crate::api::dashboard::address::Address;
use crate::api::dashboard::layout::{SCAN_TIME, continuing, link, page_links, tab};
use crate::api::http::extract::Path;
use crate::api::http::paging::Page;
use crate::clean::{ChangedDocument, Step, StepTally};
use crate::db;
use crate::error::{Code, Result};
use crate::name::Name;
use crate::pages::parts::{count, difference, removal, text};

const ENTRIES_PER_PAGE: usize = 30;

/// Returns what each step did. The job holds the counts, so once it is deleted there are none.
async fn tallies(app: &App, corpus: &Corpus) -> Result<(Vec<StepTally>, bool)> {
    let Some(id) = &corpus.lineage.job else { return Ok((Vec::new(), false)) };
    match db::jobs::get(&mut *app.db.connection().await?, id).await {
        Ok(job) => Ok((job.result.clean.map(|clean| clean.steps).unwrap_or_default(), true)),
        Err(error) if error.code == Code::NotFound => {
            let steps = corpus.lineage.spec.as_ref().map(|spec| spec["clean"]["steps"].clone());
            let steps: Vec<Step> = serde_json::from_value(steps.into()).unwrap_or_default();
            Ok((StepTally::for_steps(&steps), false))
        }
        Err(error) => Err(error),
    }
}

/// Links to the entries of one step and reason, of which either may be empty.
fn filter(
    address: &Address,
    name: &str,
    [step, reason]: [&str; 2],
    entries: Option<u64>,
) -> Markup {
    let is_current = address.get("step") == step && address.get("reason") == reason;
    let path = address.with(&[("step", step), ("reason", reason), ("cursor", "")]);
    html! { span {
        (tab(path, name, is_current))
        @if let Some(entries) = entries { " " span.faint { (count(entries)) } }
    } }
}

/// Renders a page of a ledger. One that has found nothing yet has the browser search on.
fn ledger_page<E>(
    address: &Address,
    corpus: &Corpus,
    title: &str,
    filters: Markup,
    found: &Page<E>,
    entry: impl Fn(&E) -> Markup,
) -> Result<Response> {
    let next = found.next_cursor.as_ref().filter(|_| found.items.is_empty());
    let content = html! {
        h2 {
            (title)
            @if !address.get("step").is_empty() { " by " (address.get("step")) }
            @if !address.get("reason").is_empty() { " as " (address.get("reason")) }
            @if !address.get("source_corpus").is_empty() { " from " (address.get("source_corpus")) }
        }
        (filters)
        @for item in &found.items { (entry(item)) }
        @if next.is_some() { p.notice { "The search goes on." } }
        @else if found.items.is_empty() { p { "There are none." } }
        (page_links(address, "cursor", &found.next_cursor))
    };
    let next = next.map(|cursor| address.with(&[("cursor", cursor)]));
    continuing(corpus_page(address, corpus, title, content)?, next)
}

pub async fn removed(
    State(app): State<App>,
    Path(name): Path<Name>,
    address: Address,
) -> Result<Response> {
    let corpus = describe(&app, &name).await?;
    let query: RemovedQuery = address.query()?;
    let query = RemovedQuery { limit: query.limit.or(Some(ENTRIES_PER_PAGE)), ..query };
    let (steps, has_counts) = tallies(&app, &corpus).await?;
    let found = removals(app, &name, query, SCAN_TIME).await?;
    let sources = own_inputs(&corpus);
    let all = steps.iter().map(|step| step.removed).sum();
    let filters = html! {
        p { (filter(&address, "All steps", ["", ""], has_counts.then_some(all))) }
        ul { @for StepTally { step, removed, reasons, .. } in &steps {
            li { div.tabs {
                b { (filter(&address, step, [step, ""], has_counts.then_some(*removed))) }
                @for (reason, removed) in reasons {
                    (filter(&address, reason, [step, reason], Some(*removed)))
                }
            } }
        } }
        @if !has_counts && corpus.lineage.job.is_some() {
            p.faint { "The counts and the reasons were the job's, which has been deleted." }
        }
        @if sources.len() > 1 { p.tabs {
            span.faint { "The counts are for all corpora. List those from:" }
            @for source in [""].into_iter().chain(sources.iter().map(Name::as_str)) {
                @let path = address.with(&[("source_corpus", source), ("cursor", "")]);
                @let text = if source.is_empty() { "any" } else { source };
                (tab(path, text, address.get("source_corpus") == source))
            }
        } }
    };
    ledger_page(&address, &corpus, "Removed", filters, &found, |item| {
        removal(item, link(find::path(&name, &item.id, List::Removed, item.position), &item.id))
    })
}

/// Renders what the ledger itself holds of a change.
pub fn excerpts(change: &ChangedDocument) -> Markup {
    match &change.before {
        Some(before) => {
            difference((html! { "Before" }, before), (html! { "After" }, &change.after))
        }
        None => text(&change.after),
    }
}

pub async fn changed(
    State(app): State<App>,
    Path(name): Path<Name>,
    address: Address,
) -> Result<Response> {
    let corpus = describe(&app, &name).await?;
    let query: ChangedQuery = address.query()?;
    let query = ChangedQuery { limit: query.limit.or(Some(ENTRIES_PER_PAGE)), ..query };
    let (steps, has_counts) = tallies(&app, &corpus).await?;
    let found = changes(app, &name, query, SCAN_TIME).await?;
    let filters = html! {
        p.tabs {
            (filter(&address, "All steps", ["", ""], None))
            @for StepTally { step, changed, .. } in &steps {
                (filter(&address, step, [step, ""], has_counts.then_some(*changed)))
            }
        }
        p.faint { "A step's count includes the documents that a later one removed." }
    };
    ledger_page(&address, &corpus, "Changed", filters, &found, |item| {
        html! {
            div.faint {
                @let path = find::path(&name, &item.id, List::Changed, item.position);
                bdi { (link(path, &item.id)) } " · " b { (item.steps.join(", ")) }
                " · " (count(item.bytes_before)) " to " (count(item.bytes_after)) " bytes"
            }
            (excerpts(item))
        }
    })
}
