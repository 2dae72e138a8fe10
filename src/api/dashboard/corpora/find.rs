//! Answers "What happened to this document?" from the corpus, its two ledgers and the job's input.

use axum::extract::State;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use serde::Deserialize;

use super::documents::{document_link, read, summary};
use super::ledger::excerpts;
use super::{corpus_page, describe, find_link};
use crate::api::App;
use crate::api::corpora::corpus::Corpus;
use crate::api::corpora::documents::documents;
use crate::api::corpora::ledger::{ChangedQuery, RemovedQuery, changes, removals};
use crate::api::corpora::search::{Document, DocumentsQuery};
use crate::api::dashboard::address::Address;
use crate::api::dashboard::layout::{SCAN_TIME, continuing, link};
use crate::api::dashboard::links::is_unchanged;
use crate::api::http::extract::Path;
use crate::api::http::memory::Memory;
use crate::api::http::paging::cursor_for;
use crate::clean::{ChangedDocument, DocumentRef, Removal};
use crate::error::Result;
use crate::name::{Kind, Name};
use crate::pages::parts::{difference, removal_cause, size, text};

/// Ids may repeat, and this many documents with one id are shown from each list.
const MAX_MATCHES: usize = 3;

/// A search of a large corpus takes several requests, so each of its three scans has a cursor.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FindQuery {
    id: Option<String>,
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
            Some(position) => position.checked_sub(1).map(cursor_for).unwrap_or_default(),
            None => self.beyond(),
        }
    }

    fn beyond(&self) -> String {
        self.next.clone().unwrap_or(cursor_for(u64::MAX))
    }
}

/// Reads the documents that the job which made a corpus was given.
struct Inputs<'a> {
    app: &'a App,
    corpus: &'a Corpus,
    memory: &'a Memory,
}

impl Inputs<'_> {
    async fn is_unchanged(&self, name: &Name) -> Result<bool> {
        let mut inputs = self.corpus.lineage.inputs.iter();
        match inputs.find(|input| input.kind == Kind::Corpus && input.name == *name) {
            Some(input) => is_unchanged(&mut *self.app.db.connection().await?, input).await,
            None => Ok(false),
        }
    }

    /// Returns the document with a link to it, unless its corpus has changed or is gone.
    async fn get(&self, wanted: &DocumentRef) -> Result<Option<(Markup, String)>> {
        if !self.is_unchanged(&wanted.corpus).await? {
            return Ok(None);
        }
        let found = read(self.app, &wanted.corpus, wanted.position, self.memory).await?;
        Ok(found.filter(|document| document.id == wanted.id).map(|document| {
            (
                html! { (document_link(&wanted.corpus, &document)) " in " (wanted.corpus) },
                document.text,
            )
        }))
    }

    /// Returns the document at a ledger's position, which counts through all of the job's `corpora`.
    async fn at(&self, mut position: u64, id: &str) -> Result<Option<(Markup, String)>> {
        let Some(spec) = &self.corpus.lineage.spec else { return Ok(None) };
        let names =
            spec["corpora"].as_array().map_or(std::slice::from_ref(&spec["corpus"]), |all| all);
        for name in names {
            let corpus: Name = serde_json::from_value(name.clone())?;
            if !self.is_unchanged(&corpus).await? {
                break;
            }
            match position.checked_sub(describe(self.app, &corpus).await?.documents) {
                Some(rest) => position = rest,
                None => return self.get(&DocumentRef { corpus, position, id: id.into() }).await,
            }
        }
        Ok(None)
    }

    async fn removed(&self, removal: &Removal) -> Result<Markup> {
        let input = self.at(removal.position, &removal.id).await?;
        let original = match &removal.duplicate_of {
            Some(original) => self.get(original).await?,
            None => None,
        };
        Ok(html! {
            h2 { "Removed" }
            p { (removal_cause(removal)) }
            @match (input, original) {
                (Some((copy, copy_text)), Some((original, original_text))) => (difference(
                    (html! { "The original, " (original) }, &original_text),
                    (html! { "The duplicate, " (copy) }, &copy_text),
                )),
                (Some((link, _)), None) => {
                    (text(&removal.excerpt)) p { "Read it whole: " (link) }
                },
                (None, _) => { (text(&removal.excerpt)) (input_is_gone()) },
            }
            @if let Some(original) = &removal.duplicate_of {
                p { (find_link(&self.corpus.name, &original.id, "What happened to the original?")) }
            }
        })
    }

    async fn changed(&self, change: &ChangedDocument, kept: &Document) -> Result<Markup> {
        let after =
            html! { "After, " (document_link(&self.corpus.name, kept)) " in " (self.corpus.name) };
        Ok(html! {
            h2 { "Changed" }
            p {
                "It was kept, and changed by " b { (change.steps.join(", ")) } ", from "
                (size(change.bytes_before)) " to " (size(change.bytes_after)) "."
            }
            @match self.at(change.position, &change.id).await? {
                Some((link, before)) => {
                    (difference((html! { "Before, " (link) }, &before), (after, &kept.text)))
                },
                None => { (excerpts(change)) (input_is_gone()) },
            }
        })
    }
}

fn input_is_gone() -> Markup {
    html! {
        p.faint { "The job's input has changed or been deleted, so only this excerpt is left." }
    }
}

/// Tells which of several documents with one id a change belongs to.
fn is_change_of(change: &ChangedDocument, kept: &Document) -> bool {
    change.bytes_after == kept.text.len() as u64
        && kept.text.contains(change.after.strip_suffix('…').unwrap_or(&change.after))
}

pub async fn show(
    State(app): State<App>,
    Path(name): Path<Name>,
    address: Address,
    memory: Memory,
) -> Result<Response> {
    let FindQuery { id, kept, changed, removed } = address.query()?;
    let corpus = describe(&app, &name).await?;
    let Some(wanted) = id.clone() else {
        return corpus_page(&address, &corpus, "", html! { p { "Enter a document's id above." } });
    };
    let limit = Some(MAX_MATCHES);
    let kept = DocumentsQuery { id: id.clone(), limit, cursor: kept, ..Default::default() };
    let changed = ChangedQuery { id: id.clone(), limit, cursor: changed, step: None };
    let removed = RemovedQuery { id, limit, cursor: removed, ..Default::default() };
    let (kept, changed, removed) = tokio::try_join!(
        documents(app.clone(), &name, kept, memory.clone(), 2 * SCAN_TIME),
        changes(app.clone(), &name, changed, 2 * SCAN_TIME),
        removals(app.clone(), &name, removed, 2 * SCAN_TIME),
    )?;
    let scans = [
        ("kept", kept.items.first().map(|it| it.position), kept.next_cursor),
        ("changed", changed.items.first().map(|it| it.position), changed.next_cursor),
        ("removed", removed.items.first().map(|it| it.position), removed.next_cursor),
    ]
    .map(|(name, first_match, next)| (name, Scan { first_match, next }));
    let to = |cursor: fn(&Scan) -> String| {
        let cursors = scans.each_ref().map(|(name, scan)| (*name, cursor(scan)));
        address.with(&cursors.each_ref().map(|(name, cursor)| (*name, &**cursor)))
    };
    if scans.iter().any(|(_, scan)| scan.is_open()) && removed.items.is_empty() {
        let next = to(Scan::resumed);
        let content = html! {
            p.notice { "The corpus is large, and the search " (link(&next, "goes on")) "." }
        };
        return continuing(corpus_page(&address, &corpus, "", content)?, Some(next));
    }
    let has_more = scans.iter().any(|(_, scan)| scan.next.is_some());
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
            @let is_its = |it: &&ChangedDocument| matches == 1 || is_change_of(it, document);
            @if let Some(change) = changed.items.iter().find(is_its) {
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
        @if has_more { p { (link(to(Scan::beyond), "Search on for others with this id")) } }
    };
    corpus_page(&address, &corpus, "", content)
}
