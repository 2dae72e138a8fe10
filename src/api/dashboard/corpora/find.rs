//! Answers "What happened to this document?" from the corpus and its two ledgers.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use maud::html;
use serde::{Deserialize, Serialize};

use super::documents::summary;
use super::inputs::Inputs;
use super::{corpus_page, describe};
use crate::api::App;
use crate::api::corpora::documents::documents;
use crate::api::corpora::ledger::{ChangedQuery, RemovedQuery, changes, removals};
use crate::api::corpora::search::{Document, DocumentsQuery};
use crate::api::dashboard::address::{Address, with_query};
use crate::api::dashboard::layout::{SCAN_TIME, continuing, link};
use crate::api::http::extract::Path;
use crate::api::http::memory::Memory;
use crate::api::http::paging::cursor_for;
use crate::clean::ChangedDocument;
use crate::error::Result;
use crate::name::Name;
use crate::pages::parts::word;

/// Ids may repeat, and this many documents with one id are shown from each list.
const MAX_MATCHES: usize = 3;
/// A kept document and its change are paired among this many with their id.
const MAX_CANDIDATES: usize = 1000;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum List {
    Kept,
    Changed,
    Removed,
}

fn cursor_at(position: u64) -> String {
    position.checked_sub(1).map(cursor_for).unwrap_or_default()
}

/// Returns the address of the page for the one document at `position` in `list`.
pub fn path(corpus: &Name, id: &str, list: List, position: u64) -> String {
    let here = cursor_at(position);
    let end = cursor_at(u64::MAX);
    let only = word(&list);
    // A document's position in the input is at least that in the output.
    let [kept, changed, removed] = match list {
        List::Kept => [&*here, &here, &end],
        List::Changed => ["", &here, &end],
        List::Removed => [&*end, &end, &here],
    };
    let cursors = [("kept", kept), ("changed", changed), ("removed", removed)];
    let query = [("id", id), ("only", &only)].into_iter().chain(cursors);
    with_query(&format!("/ui/corpora/{corpus}/find"), query)
}

/// A search of a large corpus takes several requests, so each of its three scans has a cursor.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FindQuery {
    id: Option<String>,
    /// Only the first match in this list is meant.
    only: Option<List>,
    kept: Option<String>,
    changed: Option<String>,
    removed: Option<String>,
}

/// Says where a scan stands.
struct Scan {
    first_match: Option<u64>,
    next: Option<String>,
}

impl Scan {
    fn is_open(&self) -> bool {
        self.first_match.is_none() && self.next.is_some()
    }

    /// Returns the cursor from which the scan finds its matches again at once, or else goes on.
    fn resumed(&self) -> String {
        match self.first_match {
            Some(position) => cursor_at(position),
            None => self.beyond(),
        }
    }

    fn beyond(&self) -> String {
        self.next.clone().unwrap_or(cursor_at(u64::MAX))
    }
}

/// Tells which of several documents with one id a change belongs to.
fn is_change_of(change: &ChangedDocument, kept: &Document) -> bool {
    let quote = change.after.strip_suffix('…').unwrap_or(&change.after);
    // Without `before`, the job had `pii`, and the quote may have been masked further.
    change.bytes_after == kept.text.len() as u64
        && (change.before.is_none() || kept.text.contains(quote))
}

pub async fn show(
    State(app): State<App>,
    Path(name): Path<Name>,
    address: Address,
    memory: Memory,
) -> Result<Response> {
    let FindQuery { id, only, kept, changed, removed } = address.query()?;
    let corpus = describe(&app, &name).await?;
    let Some(wanted) = id.clone() else {
        return corpus_page(&address, &corpus, "", html! { p { "Enter a document's id above." } });
    };
    let limit = |list| match only {
        Some(only) if only == list => Some(1),
        None if list != List::Changed => Some(MAX_MATCHES),
        _ => Some(MAX_CANDIDATES),
    };
    let kept = DocumentsQuery {
        id: id.clone(),
        limit: limit(List::Kept),
        cursor: kept,
        ..Default::default()
    };
    let changed =
        ChangedQuery { id: id.clone(), limit: limit(List::Changed), cursor: changed, step: None };
    let removed =
        RemovedQuery { id, limit: limit(List::Removed), cursor: removed, ..Default::default() };
    let (mut kept, changed, removed) = tokio::try_join!(
        documents(app.clone(), &name, kept, memory.clone(), 2 * SCAN_TIME),
        changes(app.clone(), &name, changed, 2 * SCAN_TIME),
        removals(app.clone(), &name, removed, 2 * SCAN_TIME),
    )?;
    if let (Some(List::Changed), [change]) = (only, &changed.items[..]) {
        kept.items.retain(|document| is_change_of(change, document));
        kept.items.truncate(1);
    }
    let scans = [
        ("kept", kept.items.first().map(|it| it.position), kept.next_cursor),
        ("changed", changed.items.first().map(|it| it.position), changed.next_cursor),
        ("removed", removed.items.first().map(|it| it.position), removed.next_cursor),
    ]
    .map(|(name, first_match, next)| (name, Scan { first_match, next }));
    if scans.iter().any(|(_, scan)| scan.is_open()) && removed.items.is_empty() {
        let cursors = scans.each_ref().map(|(name, scan)| (*name, scan.resumed()));
        let next = address.with(&cursors.each_ref().map(|(name, cursor)| (*name, &**cursor)));
        let content = html! {
            p.notice { "The corpus is large, and the search " (link(&next, "goes on")) "." }
        };
        return continuing(corpus_page(&address, &corpus, "", content)?, Some(next));
    }
    let has_more = scans[0].1.next.is_some() || scans[2].1.next.is_some();
    let later = address.with(&[("kept", &scans[0].1.beyond()), ("removed", &scans[2].1.beyond())]);
    let is_cleaned = corpus.lineage.job.is_some();
    if let ([only], false, false) = (&kept.items[..], is_cleaned, has_more) {
        let path = format!("/ui/corpora/{name}/documents/{}", only.position);
        return Ok(Redirect::temporary(&path).into_response());
    }

    let inputs = Inputs { app: &app, corpus: &corpus, memory: &memory };
    let matches = kept.items.len() + removed.items.len();
    let content = html! {
        @if matches > 1 { p.notice { "Several documents have this id." } }
        @for document in &kept.items {
            @if let Some(change) = changed.items.iter().find(|it| is_change_of(it, document)) {
                (inputs.changed(change, document).await?)
            } @else {
                h2 { @if is_cleaned { "Kept" } @else { "Found" } }
                @if is_cleaned && scans[1].1.next.is_none() {
                    p { "The ledger records no change to its text." }
                }
                (summary(&name, document, None))
            }
        }
        @for removal in &removed.items { (inputs.removed(removal).await?) }
        @if matches == 0 {
            h2 { "Unknown" }
            p {
                "No document here has the id " code { (wanted) }
                @if is_cleaned { ", and none that the job removed" }
                ". Ids are compared exactly. A record that could not be read is listed with the "
                "files of the corpus to which it was uploaded."
            }
        }
        @if only.is_some() {
            p { (link(with_query("find", [("id", &*wanted)]), "Any others with this id")) }
        } @else if has_more {
            p { (link(later, "Search on for others with this id")) }
        }
    };
    corpus_page(&address, &corpus, "", content)
}
