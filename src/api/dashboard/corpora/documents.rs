//! Browses a corpus's documents, and shows one whole.

use axum::extract::State;
use axum::response::Response;
use maud::{Markup, html};
use regex::{Regex, RegexBuilder};
use serde::Deserialize;
use serde_json::json;

use super::find::{self, List};
use super::{corpus_page, describe};
use crate::api::App;
use crate::api::corpora::documents::documents;
use crate::api::corpora::search::{Document, DocumentPage, DocumentsQuery};
use crate::api::dashboard::address::Address;
use crate::api::dashboard::layout::{SCAN_TIME, continuing, field, link, page_links, tab};
use crate::api::http::extract::Path;
use crate::api::http::memory::Memory;
use crate::api::http::paging::cursor_for;
use crate::corpus::Fields;
use crate::error::{Code, Result, excerpt};
use crate::expression::Value;
use crate::name::Name;
use crate::pages::parts::{cells, count, message, share, size, table, text};

const DOCUMENTS_PER_PAGE: usize = 20;
const EXCERPT_BYTES: usize = 1500;
/// A browser takes seconds to lay out more text than this.
const PART_BYTES: usize = 1 << 20;

/// Returns the document at `position`, if the corpus is that long.
pub async fn read(
    app: &App,
    corpus: &Name,
    position: u64,
    memory: &Memory,
) -> Result<Option<Document>> {
    let cursor = position.checked_sub(1).map(cursor_for);
    let query = DocumentsQuery { limit: Some(1), cursor, ..DocumentsQuery::default() };
    Ok(documents(app.clone(), corpus, query, memory.clone(), SCAN_TIME).await?.items.pop())
}

pub fn document_link(corpus: &Name, document: &Document) -> Markup {
    let id = html! { bdi { (excerpt(&document.id, 500)) } };
    link(format!("/ui/corpora/{corpus}/documents/{}", document.position), id)
}

/// Renders the start of a document, or the part around the first match of `search`.
pub fn summary(corpus: &Name, document: &Document, search: Option<&Regex>) -> Markup {
    let whole = &document.text;
    let found = search.and_then(|search| search.find(whole)).map_or(0..0, |found| found.range());
    let start = whole.floor_char_boundary(found.start.saturating_sub(EXCERPT_BYTES / 5));
    let end = whole.floor_char_boundary(start + EXCERPT_BYTES).max(found.end);
    html! {
        div.faint {
            b { (document.position) } " · " (document_link(corpus, document))
            " · " (size(whole.len() as u64))
            @if document.meta.get() != "{}" { " · " code { (excerpt(document.meta.get(), 200)) } }
        }
        (text(html! {
            @if start > 0 { "…" }
            (&whole[start..found.start])
            @if !found.is_empty() { mark { (&whole[found.clone()]) } }
            (&whole[found.end..end])
            @if end < whole.len() { "…" }
        }))
    }
}

fn filter_steps(address: &Address) -> Markup {
    let step = |name| json!({"filter": {"where": address.get(name)}}).to_string();
    html! {
        @if !address.get("threshold").is_empty() {
            p { "This step keeps the documents of this bar and of all higher ones:" }
            pre { (step("threshold")) }
        }
        @if !address.get("where").is_empty() && address.get("where") != address.get("threshold") {
            p { "This step keeps only those that meet the condition:" }
            pre { (step("where")) }
        }
        @if !address.get("where").is_empty() {
            p.faint {
                "A filter also removes the documents that lack its field. To keep them, add "
                code { "OR FIELD IS NULL" } "."
            }
        }
    }
}

fn form(address: &Address) -> Markup {
    let seed = (address.get("seed").parse().unwrap_or(0u64).wrapping_add(1)).to_string();
    let size = DOCUMENTS_PER_PAGE.to_string();
    let is_sample = !address.get("sample").is_empty();
    let in_order = address.with(&[("sample", ""), ("seed", ""), ("cursor", "")]);
    let sample = address.with(&[("sample", &size), ("seed", &seed), ("cursor", "")]);
    html! {
        form.fields {
            (field(address, "search", "Text to search for", ""))
            (field(address, "where", "Where", "length(text) > 500 AND score >= 3"))
            button { "Search" }
        }
        p.tabs {
            (tab(in_order, "In order", !is_sample))
            (link(sample, if is_sample { "Another random sample" } else { "Random sample" }))
        }
    }
}

fn results(address: &Address, corpus: &Name, found: &DocumentPage, limit: usize) -> Markup {
    let search = Some(address.get("search")).filter(|search| !search.is_empty());
    let search = search
        .and_then(|it| RegexBuilder::new(&regex::escape(it)).case_insensitive(true).build().ok());
    html! {
        @for warning in &found.warnings { p.notice { (message(warning)) } }
        (filter_steps(address))
        @for document in &found.items { (summary(corpus, document, search.as_ref())) }
        @if found.next_cursor.is_some() && found.items.len() < limit {
            p.notice {
                "The search has covered " (share(found.progress, 0)) " of the corpus so far."
            }
        } @else if found.items.is_empty() {
            p {
                @if address.get("cursor").is_empty() { "No document matches." }
                @else { "No further document matches." }
            }
        }
        (page_links(address, "cursor", &found.next_cursor))
    }
}

pub async fn list(
    State(app): State<App>,
    Path(name): Path<Name>,
    address: Address,
    memory: Memory,
) -> Result<Response> {
    let corpus = describe(&app, &name).await?;
    let (query, _) = address.query_and::<DocumentsQuery>("threshold")?;
    let limit = query.limit.unwrap_or(DOCUMENTS_PER_PAGE);
    let query = DocumentsQuery { limit: Some(limit), ..query };
    let (found, next) = match documents(app, &name, query, memory, SCAN_TIME).await {
        Ok(found) => {
            let next = found.next_cursor.as_ref().filter(|_| found.items.is_empty());
            (
                results(&address, &name, &found, limit),
                next.map(|it| address.with(&[("cursor", it)])),
            )
        }
        // The form stays, so that a mistake in it can be mended.
        Err(error) if error.code == Code::InvalidRequest => {
            (html! { p.notice.failed { (message(&error.detail)) } }, None)
        }
        Err(error) => return Err(error),
    };
    let content = html! { h2 { "Documents" } (form(&address)) (found) };
    continuing(corpus_page(&address, &corpus, "Documents", content)?, next)
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DocumentQuery {
    part: Option<usize>,
}

fn fields(meta: &str) -> Result<Markup> {
    let mut rows = Vec::new();
    Fields::parse(meta)?.for_each_leaf(&mut |path, json| {
        let value = Value::from_json(json.into(), false).map_or("null".into(), Value::into_text);
        let value = html! { @if value.len() > 200 { (text(&*value)) } @else { (&*value) } };
        rows.push(cells![path, value]);
    });
    Ok(html! { @if !rows.is_empty() { (table(["Field", "Value"], rows)) } })
}

pub async fn show(
    State(app): State<App>,
    Path((name, position)): Path<(Name, u64)>,
    address: Address,
    memory: Memory,
) -> Result<Response> {
    let DocumentQuery { part } = address.query()?;
    let corpus = describe(&app, &name).await?;
    let document = read(&app, &name, position, &memory).await?.ok_or_else(|| {
        let all = count(corpus.documents);
        Code::NotFound.error(format!("`{name}` has {all} documents, which are numbered from 0."))
    })?;
    let whole = &document.text;
    let parts = whole.len().div_ceil(PART_BYTES).max(1);
    let part = part.unwrap_or(1).clamp(1, parts);
    let [start, end] = [part - 1, part].map(|part| whole.floor_char_boundary(part * PART_BYTES));
    let neighbour =
        |position: u64, text| link(format!("/ui/corpora/{name}/documents/{position}"), text);
    let content = html! {
        h2 { bdi { (document.id) } span.faint { " · " (size(whole.len() as u64)) } }
        p.tabs {
            span { "Document " (position) }
            @if position > 0 { (neighbour(position - 1, "Previous")) }
            @if position + 1 < corpus.documents { (neighbour(position + 1, "Next")) }
            @if corpus.lineage.job.is_some() {
                @let path = find::path(&name, &document.id, List::Kept, position);
                (link(path, "What cleaning did to it"))
            }
        }
        (fields(document.meta.get())?)
        @if parts > 1 {
            p.notice.tabs {
                span { "The text is shown in " (parts) " parts:" }
                @for own in 1..=parts { (tab(format!("?part={own}"), own, own == part)) }
            }
        }
        div.whole { (text(&whole[start..end])) }
    };
    corpus_page(&address, &corpus, "", content)
}
