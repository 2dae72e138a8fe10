//! Shows corpora, with their documents and what was removed from them.

use axum::extract::State;
use maud::{Markup, html};

use super::layout::{PageResult, link, listing, next_link, page, with_default_limit};
use crate::api::App;
use crate::api::corpora::corpus::{Corpus, get_corpus, list_corpora};
use crate::api::corpora::documents::list_documents;
use crate::api::corpora::ledger::{RemovedQuery, list_removed};
use crate::api::corpora::search::DocumentsQuery;
use crate::api::http::extract::{Path, Query};
use crate::api::http::memory::Memory;
use crate::api::http::paging::Paging;
use crate::clean::Step;
use crate::error::excerpt;
use crate::name::Name;
use crate::pages::parts::{cells, count, facts, removal, size, table, text};

pub async fn list(app: State<App>, paging: Query<Paging>) -> PageResult {
    let found = list_corpora(app, paging).await?;
    let rows = found.items.iter().map(|corpus| {
        let origin = if corpus.lineage.job.is_some() { "cleaned" } else { "uploaded" };
        cells![
            link(format!("/ui/corpora/{}", corpus.name), &corpus.name),
            count(corpus.documents),
            size(corpus.text_bytes),
            origin,
            corpus.created_at.to_string()
        ]
    });
    listing("Corpora", &found, table(["Name", ">Documents", ">Text", "~Origin", "~Made"], rows))
}

fn header(corpus: &Corpus) -> Markup {
    let name = &corpus.name;
    html! {
        h1 { (name) }
        (facts([("Documents", count(corpus.documents)), ("Text", size(corpus.text_bytes))]))
        p {
            @if let Some(job) = &corpus.lineage.job {
                (link(format!("/ui/corpora/{name}"), "Kept")) " · "
                (link(format!("/ui/corpora/{name}/removed"), "Removed")) " · "
                (link(format!("/ui/jobs/{job}"), "Job")) " · "
            }
            (link(format!("/v1/corpora/{name}/export"), "Download as JSONL"))
        }
    }
}

pub async fn documents(
    app: State<App>,
    Path(name): Path<Name>,
    Query(paging): Query<Paging>,
    memory: Memory,
) -> PageResult {
    let corpus = get_corpus(app.clone(), Path(name.clone())).await?;
    let Paging { limit, cursor } = with_default_limit(paging, 20);
    let query = DocumentsQuery { limit, cursor, ..DocumentsQuery::default() };
    let found = list_documents(app, Path(name.clone()), Query(query), memory).await?;
    let content = html! {
        (header(&corpus))
        h2 { "Documents" }
        @for document in &found.items {
            div.faint {
                b { (document.position) }
                " · " (excerpt(&document.id, 200))
                " · " (size(document.text.len() as u64))
                @if document.meta.get() != "{}" {
                    " · " code { (excerpt(document.meta.get(), 200)) }
                }
            }
            (text(excerpt(&document.text, 1500)))
        }
        (next_link(&found.next_cursor, ""))
    };
    page("Corpora", name.as_str(), content)
}

pub async fn removed(
    app: State<App>,
    Path(name): Path<Name>,
    Query(query): Query<RemovedQuery>,
) -> PageResult {
    let corpus = get_corpus(app.clone(), Path(name.clone())).await?;
    let step = query.step.clone();
    let query = RemovedQuery { limit: query.limit.or(Some(30)), ..query };
    let found = list_removed(app, Path(name.clone()), Query(query)).await?;
    let steps: Vec<Step> = corpus
        .lineage
        .spec
        .iter()
        .flat_map(|spec| serde_json::from_value(spec["clean"]["steps"].clone()))
        .next()
        .unwrap_or_default();
    let content = html! {
        (header(&corpus))
        h2 { "Removed" @if let Some(step) = &step { " by " (step) } }
        p {
            a href="?" { "All steps" }
            @for step in Step::ledger_names(&steps) { " · " (link(format!("?step={step}"), &step)) }
        }
        @for item in &found.items { (removal(item)) }
        @if found.items.is_empty() { p.faint { "Nothing." } }
        (next_link(&found.next_cursor, &step.map_or(String::new(), |step| format!("step={step}&"))))
    };
    page("Corpora", name.as_str(), content)
}
